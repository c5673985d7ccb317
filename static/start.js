// Loads the wall, and loads the page again if the server went away halfway.

import { hideToken, reloadOnceServerAnswers } from './pages.js';

hideToken();
// The server joins the modules that these kinds need into one script.
const kinds = new Set([...document.querySelectorAll('[data-kind]')].map((panel) => panel.getAttribute('data-kind')));
import(`./wall.js?kinds=${[...kinds].sort()}`)
  .then((wall) => wall.start())
  .catch((error) => {
    console.error(error);
    setTimeout(reloadOnceServerAnswers, 5000);
  });

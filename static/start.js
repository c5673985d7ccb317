// Loads the wall, and loads the page again if the server went away halfway.

import { hideToken, reloadOnceServerAnswers } from './pages.js';

hideToken();
import('./wall.js')
  .then((wall) => wall.start())
  .catch((error) => {
    console.error(error);
    setTimeout(reloadOnceServerAnswers, 5000);
  });

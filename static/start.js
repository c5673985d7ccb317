// The wall's page begins here.

import { runPage } from './startup.js';
import { hideToken } from './pages.js';
import { start } from './wall.js';

hideToken();
runPage(start);

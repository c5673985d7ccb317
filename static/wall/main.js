// The entry point of the wall's page.

import { runPage } from '../page/startup.js';
import { hideToken } from '../page/navigation.js';
import { start } from './wall.js';

hideToken();
runPage(start);

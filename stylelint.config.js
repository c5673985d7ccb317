// Stylelint's rules, which refuse styles that the oldest supported browsers lack.

import { CONSOLE, WALL } from './lint/floors.js';

/** Grids have always had `start` and `end`. The compatibility rule cannot tell a grid from a flex box. */
const GRID_ALIGNMENTS = ['align-content', 'align-items', 'align-self', 'justify-content'].map(
  (name) => `properties.${name}.flex_context.start_end`,
);

/**
 * MDN marks many features as partial for cases that these pages do not have. The test in an old browser shows the rest.
 */
const supportedBy = (chromium) => [
  true,
  { browserslist: `chrome ${chromium}`, allow: { partialImplementation: true, features: GRID_ALIGNMENTS } },
];

/** What is too new for the wall, and passes the compatibility rule. */
const ALSO_TOO_NEW = {
  'floor/old-flex-boxes': true,
  'declaration-property-value-disallowed-list': {
    'overflow-wrap': ['anywhere'],
    '/^overflow(-[xy])?$/': [/clip| /],
    '/^grid/': [/subgrid/],
  },
  'function-disallowed-list': ['env'],
  'max-nesting-depth': 0,
  // An Android app that was built for Android 8 or earlier gets a web view without these, whatever its version.
  'color-hex-alpha': 'never',
};

export default {
  extends: 'stylelint-config-recommended',
  plugins: ['stylelint-browser-compat', './lint/old-flex-boxes.js'],
  rules: { 'plugin/browser-compat': supportedBy(CONSOLE), 'no-descending-specificity': null },
  overrides: [
    {
      files: ['static/*.css', 'static/!(console)/**', 'templates/**'],
      rules: { 'plugin/browser-compat': supportedBy(WALL), ...ALSO_TOO_NEW },
    },
  ],
};

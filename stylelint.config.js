import { CONSOLE, WALL } from './lint/floors.js';

/** Grids have always had `start` and `end`. The rule cannot tell a grid from a flex box, which needs `flex-start`. */
const GRID_ALIGNMENTS = ['align-content', 'align-items', 'align-self', 'justify-content'].map((name) => `properties.${name}.flex_context.start_end`);

/** MDN marks many features as partial for cases that these pages do not have. The test in an old browser shows the rest. */
const supportedBy = (chromium) => [true, { browserslist: `chrome ${chromium}`, allow: { partialImplementation: true, features: GRID_ALIGNMENTS } }];

export default {
  extends: 'stylelint-config-recommended',
  plugins: ['stylelint-browser-compat', './lint/no-flex-gap.js'],
  rules: {
    'plugin/browser-compat': supportedBy(WALL),
    'floor/no-flex-gap': true,
    'no-descending-specificity': null,
  },
  overrides: [{ files: ['static/console/**'], rules: { 'plugin/browser-compat': supportedBy(CONSOLE), 'floor/no-flex-gap': null } }],
};

// ESLint's rules: what the oldest browsers allow, the order of imports, and how the browser tests give input.

import js from '@eslint/js';
import globals from 'globals';
import { CONSOLE, WALL } from './lint/floors.js';
import supported from './lint/supported.js';

/** The functions that static/page/shims.js supplies. */
const SHIMMED = ['flat', 'flatMap', 'fromEntries', 'toggleAttribute'];

/**
 * Playwright's ways to change a page without the keys and clicks that a person would need. tests/ui/user-input.js has
 * those.
 */
const SHORTCUTS = [
  "CallExpression[callee.property.name='fill']:not([callee.object.callee.name='Array'])",
  'CallExpression[callee.property.name=/^(check|uncheck|setChecked|selectOption|selectText|setInputFiles|pressSequentially|insertText|dispatchEvent|dragTo|dragAndDrop|focus|blur|clear)$/]',
  "CallExpression[callee.property.name=/^(press|type)$/][arguments.length>0]:not([callee.object.name='keyboard']):not([callee.object.property.name='keyboard'])",
  "CallExpression[callee.type='MemberExpression'] > ObjectExpression > Property[key.name='force']",
];

/**
 * The folders of static/, lowest first. A folder imports only from the rows above its own here.
 * The last row's folders are the pages.
 */
const LAYERS = [['shared'], ['layout'], ['page', 'charts'], ['panels'], ['wall', 'console', 'displays', 'refusal']];

const importOrder = LAYERS.flatMap((layer, index) =>
  layer.map((folder) => {
    const refused = LAYERS.slice(index)
      .flat()
      .filter((other) => other !== folder);
    const pattern = {
      regex: `^(\\.\\./)+(${refused.join('|')})/`,
      message: 'Import only from lower layers: see LAYERS in eslint.config.js.',
    };
    return { files: [`static/${folder}/**`], rules: { 'no-restricted-imports': ['error', { patterns: [pattern] }] } };
  }),
);

/** Refuses `const [a, b] = [x, y]`, and the same as an assignment or with a condition. */
const PACKED_BINDINGS = [
  "VariableDeclarator[id.type='ArrayPattern'] > ArrayExpression.init",
  "VariableDeclarator[id.type='ArrayPattern'] > ConditionalExpression.init[consequent.type='ArrayExpression'][alternate.type='ArrayExpression']",
  "AssignmentExpression[left.type='ArrayPattern'] > ArrayExpression.right",
].map((selector) => ({ selector, message: 'Bind one name a line.' }));

/** A later `no-restricted-syntax` replaces an earlier one, so each repeats what is refused everywhere. */
const refusing = (...more) => ['error', ...PACKED_BINDINGS, ...more];

export default [
  { ignores: ['target', 'test-results', '.cache'] },
  js.configs.recommended,
  {
    rules: {
      curly: ['error', 'multi-line'],
      eqeqeq: 'error',
      // Prettier wraps code, but not comments.
      'max-len': [
        'error',
        { code: 120, ignoreStrings: true, ignoreTemplateLiterals: true, ignoreRegExpLiterals: true },
      ],
      'prefer-const': 'error',
      'one-var': ['error', 'never'],
      'no-restricted-syntax': refusing(),
    },
  },
  ...importOrder,
  {
    // build.rs lowers the syntax, but brings no functions.
    files: ['static/**'],
    plugins: { floor: { rules: { supported } } },
    languageOptions: { ecmaVersion: 2021, globals: globals.browser },
    rules: {
      'floor/supported': ['error', { chromium: WALL, shimmed: SHIMMED }],
      'no-restricted-properties': ['error', { property: 'innerHTML' }],
      'no-restricted-syntax': refusing({
        selector:
          "CallExpression:matches([callee.name='fetch'], [callee.property.name='fetch']):not(:has(Property[key.name='credentials']))",
        message: 'Name the `credentials`: Chromium before 68 sends no cookie by default.',
      }),
    },
  },
  {
    // It runs in the browsers that are too old for the rest.
    files: ['templates/**'],
    languageOptions: { ecmaVersion: 5, sourceType: 'script', globals: { Promise: 'readonly' } },
    rules: { 'no-unused-vars': ['error', { caughtErrors: 'none' }] },
  },
  {
    files: ['static/console/**'],
    rules: {
      'floor/supported': ['error', { chromium: CONSOLE }],
      'no-restricted-syntax': refusing({
        selector: 'AssignmentExpression[left.property.name=/^on[a-z]+$/]',
        message: 'Use `on` from events.js: a handler property that returns false cancels the event.',
      }),
    },
  },
  {
    files: ['tests/ui/**'],
    rules: {
      'no-restricted-syntax': refusing(
        ...SHORTCUTS.map((selector) => ({
          selector,
          message: 'Type, click and drag as a person does, with user-input.js.',
        })),
      ),
    },
  },
  { ignores: ['static/**'], languageOptions: { globals: { ...globals.node, ...globals.browser, Bun: 'readonly' } } },
];

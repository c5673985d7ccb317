import js from '@eslint/js';
import compat from 'eslint-plugin-compat';
import globals from 'globals';

/** Playwright's ways to change a page without the keys and clicks that a person would need. tests/ui/hands.js has those. */
const SHORTCUTS = [
  "CallExpression[callee.property.name='fill']:not([callee.object.callee.name='Array'])",
  'CallExpression[callee.property.name=/^(check|uncheck|setChecked|selectOption|selectText|setInputFiles|pressSequentially|insertText|dispatchEvent|dragTo|dragAndDrop|focus|blur|clear)$/]',
  "CallExpression[callee.property.name=/^(press|type)$/][arguments.length>0]:not([callee.object.name='keyboard']):not([callee.object.property.name='keyboard'])",
  "CallExpression[callee.type='MemberExpression'] > ObjectExpression > Property[key.name='force']",
];

export default [
  { ignores: ['target', 'test-results', '.cache'] },
  js.configs.recommended,
  { rules: { eqeqeq: 'error', 'prefer-const': 'error' } },
  {
    // Signage players run old browsers. package.json names the oldest.
    files: ['static/**'],
    plugins: { compat },
    languageOptions: { ecmaVersion: 2021, globals: globals.browser },
    settings: { lintAllEsApis: true },
    rules: { 'compat/compat': 'error', 'no-restricted-properties': ['error', { property: 'innerHTML' }] },
  },
  {
    files: ['static/console/**'],
    rules: {
      'no-restricted-syntax': ['error', { selector: 'AssignmentExpression[left.property.name=/^on[a-z]+$/]', message: 'Use `on` from events.js: a handler property that returns false cancels the event.' }],
    },
  },
  {
    files: ['tests/ui/**'],
    rules: { 'no-restricted-syntax': ['error', ...SHORTCUTS.map((selector) => ({ selector, message: 'Type, click and drag as a person does, with hands.js.' }))] },
  },
  { ignores: ['static/**'], languageOptions: { globals: { ...globals.node, ...globals.browser, Bun: 'readonly' } } },
];

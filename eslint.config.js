import js from '@eslint/js';
import compat from 'eslint-plugin-compat';
import globals from 'globals';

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
  { ignores: ['static/**'], languageOptions: { globals: { ...globals.node, ...globals.browser, Bun: 'readonly' } } },
];

// How the JavaScript is formatted. `npm run format` applies it, and `npm run lint` checks it.

export default {
  printWidth: 120,
  singleQuote: true,
  // The watchdog is ES5, which allows no comma after a call's last argument.
  overrides: [{ files: 'templates/**', options: { trailingComma: 'es5' } }],
};

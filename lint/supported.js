// An ESLint rule: every standard function and property that the code uses must be in the oldest browser.
// TypeScript says what each name refers to, and MDN's data says when Chromium got it.

import { createRequire } from 'node:module';
import ts from 'typescript';

const { api, css, javascript } = createRequire(import.meta.url)('@mdn/browser-compat-data');

/** Their option names, which MDN's data does not list by type, are all from Chromium 69 or later. */
const NEWER_LIBRARY = /lib\.es(2019|202\d|next)\./;

/**
 * MDN dates these by the name `Animation`. What `animate` returns had them long before, as the test in an old browser
 * shows.
 */
const OLDER_THAN_LISTED = ['cancel', 'currentTime', 'id', 'pause', 'play', 'startTime'].map(
  (name) => api.Animation[name],
);

/** @type {ts.Program | undefined} */
let program;

function project() {
  const { options, fileNames } = ts.parseJsonConfigFileContent(
    ts.readConfigFile('tsconfig.json', ts.sys.readFile).config,
    ts.sys,
    process.cwd(),
  );
  return (program ??= ts.createProgram(fileNames, options));
}

/**
 * The first version that has a feature under its standard name, and with no flag.
 * @param {any} feature
 */
function versionOf(feature) {
  const ways = [feature.__compat.support.chrome]
    .flat()
    .filter((way) => !way.prefix && !way.alternative_name && !way.flags);
  return Math.min(...ways.map(({ version_added: added }) => parseFloat(String(added).replace('≤', '')) || Infinity));
}

/**
 * What MDN may call a type: its own name, and those of the types that it extends.
 * @param {ts.Type} type
 * @returns {string[]}
 */
function namesOf(type) {
  if (type.isUnionOrIntersection()) return type.types.flatMap(namesOf);
  const { symbol } = project().getTypeChecker().getApparentType(type);
  if (!symbol) return [];
  const bases = project().getTypeChecker().getDeclaredTypeOfSymbol(symbol).getBaseTypes() ?? [];
  return [symbol.name.replace(/^Readonly|Constructor$/g, ''), ...bases.flatMap(namesOf)];
}

/** @param {ts.Symbol | undefined} symbol */
const librariesOf = (symbol) =>
  (symbol?.declarations ?? [])
    .map((declaration) => declaration.getSourceFile())
    .filter((file) => project().isSourceFileDefaultLibrary(file));

/**
 * The version that a name needs, or 0 if it is the project's own.
 * @param {ts.Identifier} name
 */
function versionNeededBy(name) {
  const checker = project().getTypeChecker();
  const { parent, text } = name;
  if (ts.isObjectLiteralElement(parent) && ts.isObjectLiteralExpression(parent.parent) && parent.name === name) {
    const option = checker.getContextualType(parent.parent)?.getNonNullableType().getProperty(text);
    const libraries = librariesOf(option);
    if (libraries.length && libraries.every(({ fileName }) => NEWER_LIBRARY.test(fileName))) return 69;
  }
  const isMember = ts.isPropertyAccessExpression(parent) && parent.name === name;
  const isUnpacked =
    ts.isBindingElement(parent) &&
    ts.isObjectBindingPattern(parent.parent) &&
    (parent.propertyName ?? parent.name) === name;
  const holder = isMember ? parent.expression : isUnpacked ? parent.parent : undefined;
  const type = holder && checker.getTypeAtLocation(holder).getNonNullableType();
  const symbol = isUnpacked ? type?.getProperty(text) : checker.getSymbolAtLocation(name);
  if (!librariesOf(symbol).length && text !== 'globalThis') return 0;
  // A static member's holder has no named type, as in `AbortSignal.timeout`.
  const owners = holder && type ? [...namesOf(type), holder.getText().split('.').at(-1)] : ['Window'];
  const tables = owners.flatMap((owner) => [api[owner], javascript.builtins[owner], javascript.builtins.Intl[owner]]);
  const features = tables.flatMap((table) => [table?.[text], table?.[`${text}_static`]]);
  if (owners.includes('Window')) features.push(api[text], javascript.builtins[text]);
  if (owners.includes('CSSStyleDeclaration')) {
    features.push(css.properties[text.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)]);
  }
  const feature = features.find((found) => found?.__compat);
  return feature && !OLDER_THAN_LISTED.includes(feature) ? versionOf(feature) : 0;
}

/** @type {import('eslint').Rule.RuleModule} */
export default {
  meta: { schema: [{ type: 'object' }] },
  create: (context) => ({
    Program() {
      const [{ chromium, shimmed = [] }] = context.options;
      const check = (/** @type {ts.Node} */ node) => {
        const needed = ts.isIdentifier(node) && !shimmed.includes(node.text) ? versionNeededBy(node) : 0;
        if (needed > chromium) {
          context.report({
            loc: context.sourceCode.getLocFromIndex(node.getStart()),
            message: `\`${node.getText()}\` needs Chromium ${needed}, and the floor is ${chromium}.`,
          });
        }
        ts.forEachChild(node, check);
      };
      check(/** @type {ts.SourceFile} */ (project().getSourceFile(context.filename)));
    },
  }),
};

// A Stylelint rule. In an old Chromium only grids have gaps, and only grids align to `start` and `end`.

import stylelint from 'stylelint';

const ruleName = 'floor/old-flex-boxes';

/** @type {import('stylelint').RuleBase} */
const rule = (isOn) => (root, result) => {
  if (!isOn) return;
  root.walkDecls((node) => {
    const isBeside = (/** @type {RegExp} */ pattern) => node.parent?.some((other) => pattern.test(String(other)));
    const isFlex = isBeside(/^display: (inline-)?flex/);
    const isGrid = !isFlex && isBeside(/^(display: grid|grid-template|grid-auto)/);
    const report = (/** @type {string} */ message) => stylelint.utils.report({ ruleName, result, node, message });
    if (node.prop.endsWith('gap') && !node.prop.startsWith('--') && !isGrid) {
      report('Use margins, or say in this rule that the box is a grid.');
    }
    if (isFlex && /^(align|justify)-(content|items): (start|end)/.test(String(node))) {
      report('Use `flex-start` or `flex-end`.');
    }
  });
};

export default stylelint.createPlugin(ruleName, Object.assign(rule, { ruleName, messages: {} }));

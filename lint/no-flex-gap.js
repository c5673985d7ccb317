// A Stylelint rule: Chromium before 84 has gaps only in grids, so a gap stands beside `display: grid` or a `grid-` property of a container.

import stylelint from 'stylelint';

const ruleName = 'floor/no-flex-gap';

/** @type {import('stylelint').RuleBase} */
const rule = (isOn) => (root, result) => {
  if (!isOn) return;
  root.walkDecls(/^(grid-)?(row-|column-)?gap$/, (gap) => {
    const isGrid = gap.parent?.some((other) => other.type === 'decl' && /^(display: grid$|grid-(template|auto))/.test(`${other.prop}: ${other.value}`));
    if (!isGrid) stylelint.utils.report({ ruleName, result, node: gap, message: 'Use margins, or put `display: grid` in this rule.' });
  });
};

export default stylelint.createPlugin(ruleName, Object.assign(rule, { ruleName, messages: {} }));

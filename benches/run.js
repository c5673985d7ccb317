// Runs each scenario's contenders in turn, round after round, and prints medians, spread and ratios.

import { Rig, percentile } from './rig.js';
import * as devices from './scenarios/devices.js';
import * as fanout from './scenarios/fanout.js';
import * as glass from './scenarios/glass.js';
import * as intake from './scenarios/intake.js';
import * as jobs from './scenarios/jobs.js';
import * as park from './scenarios/park.js';
import * as pulls from './scenarios/pulls.js';
import * as recovery from './scenarios/recovery.js';
import * as sources from './scenarios/sources.js';
import * as views from './scenarios/views.js';

/**
 * Each has a `title`, its `peers` (the first is the one to beat), and `run(rig, contender, scale)`,
 * which returns named figures. With `scales`, keywall also runs at a tenth of the load.
 */
const SCENARIOS = {
  ...glass,
  ...park,
  ...fanout,
  ...intake,
  ...devices,
  ...views,
  ...jobs,
  ...sources,
  ...pulls,
  ...recovery,
};
const ROUNDS = Number(process.env.ROUNDS ?? 3);

const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SCENARIOS);
if (chosen.some((name) => !SCENARIOS[name])) throw new Error(`the scenarios are ${Object.keys(SCENARIOS).join(', ')}`);

let rig;
process.on('SIGINT', () => rig.close().then(() => process.exit(130)));

for (const name of chosen) {
  const { title, peers = [], scales, rounds = ROUNDS, run } = SCENARIOS[name];
  const rows = ['keywall', ...peers].map((contender) => ({ label: contender, contender, scale: 1, results: [] }));
  if (scales) rows.push({ label: 'keywall, a tenth', contender: 'keywall', scale: 0.1, results: [] });
  for (let round = 0; round < rounds; round++) {
    for (const row of round % 2 ? rows.toReversed() : rows) {
      rig = new Rig();
      row.results.push(await run(rig, row.contender, row.scale).finally(() => rig.close()));
    }
  }
  print(`${name}: ${title}`, rows, peers[0]);
}

function print(title, rows, rival) {
  const figures = Object.keys(rows[0].results[0]);
  const show = (value) =>
    Number.isFinite(value) ? Number(value.toPrecision(3)).toLocaleString('en', { maximumFractionDigits: 3 }) : '';
  const at = (row, figure, share) =>
    percentile(
      row.results.map((result) => result[figure]),
      share,
    );
  const cell = (row, figure) => {
    const low = show(at(row, figure, 0));
    const median = show(at(row, figure, 0.5));
    const high = show(at(row, figure, 1));
    return low === high ? median : `${median} (${low}–${high})`;
  };
  const lines = [
    ['', ...figures],
    ['---', ...figures.map(() => '---')],
    ...rows.map((row) => [row.label, ...figures.map((figure) => cell(row, figure))]),
  ];
  if (rival) {
    lines.push([
      `keywall ÷ ${rival}`,
      ...figures.map((figure) => show(at(rows[0], figure, 0.5) / at(rows[1], figure, 0.5))),
    ]);
  }
  console.log(`\n### ${title}\n\n${lines.map((cells) => `| ${cells.join(' | ')} |`).join('\n')}`);
}

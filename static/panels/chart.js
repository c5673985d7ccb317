// The `chart` panel: lines, areas or columns, over time or over categories.

import { bottomLabels, tickSize, unitLabel, valueAxis } from '../charts/axes.js';
import { alertOf, figureOf, labelsOf } from '../charts/figures.js';
import { LEAST_ROW, TURN_MS, legend, legendWidths, planLegend } from '../charts/legend.js';
import { through } from '../charts/paths.js';
import { mountPicture } from '../charts/picture.js';
import { isNumber } from '../charts/scale.js';
import { captions, identities, isNameless } from '../charts/series-names.js';
import { clamp, path } from '../charts/shapes.js';
import { text } from '../charts/text.js';
import { areas, groupedColumns, lines } from '../charts/traces.js';
import { categoryAxis, slidingMs, timeAxis } from '../charts/x-axis.js';
import { textWidth } from '../layout/fit.js';
import { Pager } from '../layout/pager.js';
import { REMARK_WEIGHT } from '../layout/remarks.js';
import { joined, t } from '../shared/words.js';

/** @import { LegendEntry } from '../charts/legend.js' */
/** @import { Box, Room } from '../charts/shapes.js' */

/** @typedef {import('../charts/chart-data.js').Data} Data What the server sends. */
/** @typedef {import('../charts/chart-data.js').Options} Options The panel's settings. */

/**
 * @param {HTMLElement} content
 * @param {Options} options
 */
export function mount(content, options) {
  const legendPager = new Pager(content, TURN_MS);
  const pager = new Pager(content, TURN_MS);

  return mountPicture(content, options, [legendPager, pager], (/** @type {Data} */ data, room, now) => {
    const { series } = data;
    if (!series.some(({ points }) => points.some(([, y]) => y !== null))) return {};
    const { width, height, rem, em } = room;
    const size = tickSize(room);
    // An unnamed field's last category would tell a visitor nothing.
    const hasLegend = !isNameless(data) || data.axis === 'time' || Boolean(series[0].last.level);
    const entries = identities(data, options).map((identity, index) => ({
      ...identity,
      figure: figureOf(series[index].last, now, 0.45 * width, rem),
      level: series[index].last.level,
    }));
    const unit =
      textWidth(options.unit ?? '', size) < 0.2 * width &&
      ((height > 11 * rem && width > 24 * rem) || series.length === 1)
        ? (options.unit ?? '')
        : '';
    const key = hasLegend
      ? placeLegend(entries, room, unit ? textWidth(unit, size) + size : 0)
      : { plan: undefined, above: 0, plotRight: width - em / 2 };

    const windowMs = slidingMs(data, options);
    const from = windowMs ? now - windowMs : -Infinity;
    const values = series
      .flatMap(({ points }) =>
        points.filter((_, index) => !(Number(points[index + 1]?.[0] ?? now) < from)).map(([, y]) => y),
      )
      .filter(isNumber);
    if (options.style === 'columns' || (options.style === 'area' && !isNumber(options.min))) values.push(0);
    if (isNumber(options.target)) values.push(options.target);
    const headroom = Math.max(key.above, unit ? 1.3 * size : 0) + 0.75 * size;
    const axisOver = (/** @type {number} */ foot) =>
      valueAxis(values, { x: 0, y: 0, width: key.plotRight, height: height - foot }, { ...options, headroom }, room);
    const guess = axisOver(1.7 * size);
    const axisSize = { width: Math.floor(guess.plot.width), size, rem };
    const xAxis =
      data.axis === 'time'
        ? { size, ...timeAxis(data, options, axisSize, now) }
        : categoryAxis(data, options, axisSize, now, pager);
    const footLines = Math.max(xAxis.groups ? 2 : 1, ...xAxis.ticks.map(({ label }) => label.split('\n').length));
    const { y, base, plot, grid, limits } = footLines > 1 ? axisOver(xAxis.size * (0.5 + 1.2 * footLines)) : guess;
    const x = (/** @type {number} */ share) => plot.x + share * plot.width;

    const traces = entries.map(({ series, colour, isEarlier }, index) => ({
      series,
      colour,
      isEarlier,
      partial: xAxis.partial?.[index].map(x) ?? [],
      id: [
        index,
        pager.page,
        data.axis === 'time' &&
          xAxis.runs[index]
            .flat()
            .slice(0, 2)
            .map(([share]) => share),
        xAxis.runs[index].map((run) => run.length),
      ].join(),
      runs: xAxis.runs[index].map((run) =>
        run.map(([share, value]) => /** @type {[number, number]} */ ([x(share), y(value)])),
      ),
    }));
    const frame = { plot, base, em };
    // Yesterday's figure is of this time of day, and not of its line's end.
    const then = series.map(({ yesterday, last }) => (yesterday && isNumber(last.value) ? y(last.value) : undefined));
    const ends = traces.map(({ runs }, index) => then[index] ?? runs.flat().pop()?.[1] ?? base);
    // Yesterday goes behind today's line, and before its column.
    const ordered = [...traces].sort((a, b) => a.series - b.series || Number(b.isEarlier) - Number(a.isEarlier));
    const slot = xAxis.slot * plot.width;
    const columns = (options.style === 'columns' ? traces.flatMap(({ runs }) => runs.flat()) : []).map(([at, top]) => ({
      x: at - slot / 2,
      y: Math.min(top, base),
      width: slot,
      height: Math.abs(top - base),
    }));
    const target = isNumber(options.target)
      ? targetLine(options.target, y(options.target), { plot, size, columns }, options)
      : undefined;
    const shapes = [
      ...grid,
      path(
        'rule zero',
        xAxis.ticks
          .map(({ at }) =>
            through([
              [x(at), plot.y + plot.height],
              [x(at), plot.y + plot.height + 0.25 * size],
            ]),
          )
          .join(''),
      ),
      ...unitLabel(unit, width, Math.max(0.6 * size, headroom - 1.45 * size), size),
      ...[xAxis.ticks, xAxis.groups ?? []].flatMap((labels, row) =>
        bottomLabels(
          labels.map(({ at, label }) => ({ at: x(at), label })),
          {
            y: plot.y + plot.height + 1.2 * xAxis.size * row,
            size: xAxis.size,
            right: key.above ? width : key.plotRight + em / 2,
          },
        ),
      ),
      ...(options.style === 'area'
        ? areas(
            traces.filter(({ isEarlier }) => !isEarlier),
            frame,
          )
        : []),
      ...(options.style === 'columns' ? groupedColumns(ordered, frame, slot) : lines(ordered, frame)),
      ...limits,
      ...(target?.shapes ?? []),
      ...(key.plan
        ? legend(
            entries,
            key.plan,
            { ...key.place, beside: key.above || options.style === 'columns' ? undefined : ends },
            legendPager,
            now,
          )
        : []),
    ];
    const caption = joined([
      !unit && options.unit,
      xAxis.day,
      target?.caption,
      ...captions(data, options),
      pager.summary,
      legendPager.summary,
    ]);
    return {
      shapes,
      caption,
      lastsMs: windowMs ? windowMs / plot.width : undefined,
      ...alertOf(series.map(({ last }) => last)),
    };
  });
}

/**
 * The target's line. Its label is as far right as it covers no column, and else is left for the caption.
 * @param {number} target
 * @param {number} y
 * @param {{ plot: Box, size: number, columns: Box[] }} frame
 * @param {Options} options
 */
function targetLine(target, y, { plot, size, columns }, options) {
  const right = plot.x + plot.width;
  const label = t('target', { target: labelsOf([target], options)[0] });
  const width = textWidth(label, size, REMARK_WEIGHT);
  // Above the plot it would meet the legend.
  const middle = y + 0.75 * size * (y - plot.y < 0.7 * size ? 1 : -1);
  const inTheWay = columns.filter((box) => box.y < middle + size / 2 && box.y + box.height > middle - size / 2);
  const isClear = (/** @type {number} */ end) =>
    end - width >= plot.x && inTheWay.every((box) => box.x >= end || box.x + box.width <= end - width);
  const [end] = [right, ...inTheWay.map((box) => box.x)].filter(isClear).sort((a, b) => b - a);
  const line = path(
    'target across',
    through([
      [plot.x, y],
      [right, y],
    ]),
  );
  return end === undefined
    ? { shapes: [line], caption: label }
    : { shapes: [line, ...text('remark halo', label, { x: end, y: middle, size, anchor: 'end' })], caption: '' };
}

/**
 * Places the legend beside the lines' ends in a wide panel, and otherwise above them.
 * @param {LegendEntry[]} entries
 * @param {Room} room
 * @param {number} indent what the unit takes of the top
 */
function placeLegend(entries, { width, height, rem, em }, indent) {
  const most = clamp(height / 7, rem, 1.625 * em);
  const { all, name } = legendWidths(entries, rem);
  const isWide = width > 1.5 * height && 0.3 * width > all - name + Math.min(name, 7 * rem) && width > 36 * rem;
  if (isWide && (entries.length > 2 || width > 4 * height)) {
    const plan = planLegend(entries, { width: 0.3 * width, height, most, least: rem, isTall: true });
    return { plan, place: { x: width - plan.width, y: 0, height }, above: 0, plotRight: width - plan.width - 1.2 * em };
  }
  const plan = planLegend(entries, {
    width: width - indent,
    height: Math.max(0.27 * height, (height > 8.5 * rem ? 2 : 1.2) * LEAST_ROW * rem),
    most,
    least: rem,
  });
  const above = plan.rows * LEAST_ROW * plan.size;
  return { plan, place: { x: width - plan.width, y: 0, height: above }, above, plotRight: width - 0.3 * em };
}

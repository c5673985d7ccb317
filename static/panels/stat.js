import { drawLine, upToNow } from '../charts.js';
import { find, rem, setFitted, setText, visualLength } from '../dom.js';
import { alarmMark, brief, duration, exactDuration, measured, t } from '../words.js';

/** @typedef {{ value: number | null, alarm: 'high' | 'low' | null, history: import('../protocol.js').Series }} Data */

const LEAST_REM_FOR_CHART = 11;

/** @param {HTMLElement} content */
export function mount(content) {
  const windowMs = Number(content.dataset.windowMs);
  const decimals = content.dataset.decimals === undefined ? undefined : Number(content.dataset.decimals);
  const digits = decimals === undefined ? {} : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  content.style.setProperty('--unit-chars', String(visualLength(find(content, '.unit').textContent ?? '')));
  setText(find(content, '.from'), `−${exactDuration(windowMs)}`);

  return (/** @type {Data} */ { value, alarm, history }, /** @type {number} */ now, /** @type {number} */ asOf) => {
    if (value === null) return { isEmpty: true };
    setFitted(find(content, '.headline'), measured(value, digits));
    content.classList.toggle('is-warning', Boolean(alarm));
    content.classList.toggle('has-chart', content.clientHeight >= LEAST_REM_FOR_CHART * rem());

    const points = upToNow(history, value, asOf).filter(([at]) => at >= now - windowMs);
    const values = [value, ...points.map(([, sample]) => sample)];
    const [low, high] = [Math.min(...values), Math.max(...values)];
    drawLine(find(content, '.chart'), points, { from: now - windowMs, to: now, low, high, gapMs: 2.5 * history.step_ms });
    setText(find(content, '.high'), brief(high));
    setText(find(content, '.low'), low < high ? brief(low) : '');

    const [since, then] = points[0] ?? [asOf, value];
    const change = `${value > then ? '↑ +' : '↓ '}${measured(Number((value - then).toPrecision(10)), digits)}`;
    setText(find(content, '.trend'), t(value === then ? 'stat.steady' : 'stat.change', { change, time: duration(asOf - since) }));
    return { isEmpty: false, alert: alarm ? `${alarmMark(alarm)} ${t(`stat.${alarm}`)}` : '' };
  };
}

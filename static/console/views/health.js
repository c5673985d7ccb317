// The Health tab: the findings of `keywall doctor`.

import { serverText, t } from '../../shared/words.js';
import { call, messageOf } from '../api.js';
import { when } from '../time.js';
import { badge, button, fill, h } from '../ui.js';

/** @import { View } from '../main.js' */

/** @type {Record<string, string>} */
const TONES = { ok: 'good', note: 'warn', fault: 'bad' };

/** @returns {View} */
export function health() {
  const summary = h('p', { role: 'status' });
  const findings = h('div', 'stack');
  const examine = async () => {
    fill(summary, t('health.working'));
    fill(findings);
    try {
      const { at, faults, sections } = await call('GET', 'console/health');
      const line = (/** @type {any} */ finding) =>
        h(
          'li',
          'finding',
          badge(t(`health.${finding.level}`), TONES[finding.level]),
          h(
            'div',
            {},
            serverText(finding, 'text'),
            finding.advice && h('div', {}, h('small', {}, `→ ${serverText(finding, 'advice')}`)),
          ),
        );
      fill(summary, t(faults ? 'health.faults' : 'health.well', { n: faults, time: when(at) }));
      fill(
        findings,
        sections.map((/** @type {any} */ section) =>
          h(
            'section',
            'card stack',
            h('h2', {}, serverText(section, 'title')),
            h('ul', 'stack', section.findings.map(line)),
          ),
        ),
      );
    } catch (error) {
      fill(summary, messageOf(error));
    }
  };
  const again = button(t('health.again'), examine);
  again.click();
  return { element: h('div', 'page narrow stack', h('div', 'card row apart', summary, again), findings) };
}

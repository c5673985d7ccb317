// Shades a map's regions by their values, and draws the legend of those shades.

import { add, setOrHide, setText } from '../../shared/dom.js';
import { textOf } from '../../shared/rows.js';
import { t } from '../../shared/words.js';

/** @import { Background, Item } from '../plan.js' */

export class Legend {
  /** @param {HTMLElement} content */
  constructor(content) {
    this.element = add(content, 'div', 'shades');
    this.element.hidden = true;
    this.range = add(this.element, 'p', 'shades-range');
    this.least = add(this.range, 'span');
    add(this.range, 'i');
    this.most = add(this.range, 'span');
    this.keys = ['warning', 'critical', 'none'].map((level) => {
      const key = add(this.element, 'p', 'shades-key');
      key.dataset.level = level;
      return key;
    });
  }

  /**
   * Shades the regions, and says what the shades mean.
   * @param {Background} background
   * @param {Item[]} regions
   * @param {string} unit
   * @param {number} now
   */
  draw(background, regions, unit, now) {
    // A region with a level has that level's colour, so it is not on the scale.
    const scaled = regions
      .filter(({ value, level }) => typeof value === 'number' && !level)
      .sort((a, b) => Number(a.value) - Number(b.value));
    const least = scaled[0];
    const most = scaled[scaled.length - 1];
    const span = Number(most?.value) - Number(least?.value);
    const hasGaps = background.shade?.(regions, ({ value, level }) =>
      span > 0 && typeof value === 'number' && !level ? (value - Number(least.value)) / span : 0.5,
    );

    this.element.toggleAttribute('hidden', !regions.length);
    this.range.toggleAttribute('hidden', !least);
    this.range.classList.toggle('is-even', !span);
    setOrHide(this.least, span ? textOf(least, now) : '');
    setText(this.most, most ? `${textOf(most, now)} ${unit}`.trim() : '');
    for (const key of this.keys) {
      const { level } = key.dataset;
      const isUsed = level === 'none' ? hasGaps : regions.some((item) => item.level === level);
      setOrHide(key, isUsed ? t(`plan.${level}`) : '');
    }
  }
}

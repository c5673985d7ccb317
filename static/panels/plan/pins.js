// Draws a plan's pins, their labels, and the lines that join the two.

import { fitNames, shorten, textWidth } from '../../layout/fit.js';
import { add, keepChildren, setAttribute, setOrHide, setStyle, setText } from '../../shared/dom.js';
import { markOf, textOf } from '../../shared/rows.js';
import { endOf } from './leaders.js';
import { covers, placeLabels } from './placing.js';

/** @import { Pager } from '../../layout/pager.js' */
/** @import { Shown } from '../../shared/rows.js' */
/** @import { Spot } from '../plan.js' */
/** @import { Room } from './placing.js' */

/**
 * The two sizes of label, in rem. The large one is used if every label then has a good place. Keep in step with
 * plan.css.
 */
const FORMS = [
  { form: 'large', name: 1.125, longest: 15, value: 1.625, height: 3.9, padding: 1.3 },
  { form: 'small', name: 1, longest: 11, value: 1.25, height: 3, padding: 0.9 },
];
const GAP = 0.35;
/** A region's label has no border, so only this keeps its value apart from the next. */
const REGION_PADDING = 0.8;

/** @param {Spot} spot */
const levelOf = ({ item }) => item.level ?? (item.value === null ? 'none' : 'normal');

export class Pins {
  /** @param {Shown} shown */
  static rank({ level }) {
    return level === 'critical' ? 2 : level ? 1 : 0;
  }

  /** @param {HTMLElement} field */
  constructor(field) {
    this.dots = add(field, 'div');
    this.tags = add(field, 'div');
    const leaders = add(field, 'svg');
    this.leaders = [add(leaders, 'path', 'leader-edge'), add(leaders, 'path', 'leader')];
    this.placed = FORMS.map(() => ({ key: '', pages: /** @type {ReturnType<typeof placeLabels>} */ ([]) }));
  }

  /**
   * Returns how many labels have no room on any page.
   * @param {Spot[]} spots in px
   * @param {Room} room
   * @param {string} unit
   * @param {Pager} pager
   * @param {number} now
   */
  draw(spots, room, unit, pager, now) {
    const countOf = (/** @type {Map<number, unknown>[]} */ pages) =>
      new Set(pages.flatMap((page) => [...page.keys()])).size;
    const large = spots.length <= 100 ? this.layOut(0, spots, room, unit, now) : undefined;
    const isRoomy =
      large?.pages[0].size === spots.length &&
      [...large.pages[0]].every(([index, box]) => !spots[index].isRegion || covers(box, spots[index]));
    const { form, texts, pages } = large && isRoomy ? large : this.layOut(1, spots, room, unit, now);
    const shown = [...(pager.turnPages(pages, (page) => [...page.keys()], now) ?? [])].sort(([a], [b]) => a - b);

    const makeTag = () => {
      const tag = add(this.tags, 'p', 'tag');
      add(tag, 'span', 'tag-name');
      const reading = add(tag, 'span', 'tag-reading');
      for (const part of ['small', 'b', 'small']) add(reading, part);
    };
    setAttribute(this.tags, 'data-form', form);
    keepChildren(this.tags, shown.length, makeTag).forEach((tag, nth) => {
      const [index, box] = shown[nth];
      const { name, reading } = texts[index];
      setAttribute(tag, 'data-level', levelOf(spots[index]));
      tag.classList.toggle('is-region', Boolean(spots[index].isRegion) && covers(box, spots[index]));
      setText(tag.children[0], name);
      reading.forEach((text, part) => setOrHide(tag.children[1].children[part], text));
      for (const [side, px] of Object.entries(box)) setStyle(tag, side, `${px}px`);
    });

    // A line runs from each pin to the nearest point of its label. A label that lies on its region needs none.
    const ends = new Map(shown.map(([index, box]) => [spots[index], endOf(box, spots[index])]));
    const apart = new Map([...ends].filter(([{ x, y }, end]) => x !== end.x || y !== end.y));
    const lines = [...apart].map(([{ x, y }, end]) => `M${x},${y} ${end.x},${end.y}`).join('');
    for (const path of this.leaders) setAttribute(path, 'd', lines);
    const dotted = spots.filter((spot) => !spot.isRegion || apart.has(spot));
    keepChildren(this.dots, dotted.length, () => add(this.dots, 'i', 'pin')).forEach((dot, nth) => {
      const spot = dotted[nth];
      setAttribute(dot, 'data-level', levelOf(spot));
      dot.classList.toggle('is-minor', Boolean(spot.isRegion) || !(ends.has(spot) || spot.item.level));
      dot.classList.toggle('is-tied', apart.has(spot));
      setStyle(dot, 'left', `${spot.x}px`);
      setStyle(dot, 'top', `${spot.y}px`);
    });
    return spots.length - countOf(pages);
  }

  /**
   * Labels are placed again only when a size, a point or a level has changed.
   * @private
   * @param {number} nth of `FORMS`
   * @param {Spot[]} spots
   * @param {Room} room
   * @param {string} unit
   * @param {number} now
   */
  layOut(nth, spots, room, unit, now) {
    const { form, name, longest: longestRem, value, height, padding } = FORMS[nth];
    const { rem } = room;
    const longest = Math.floor(Math.min(longestRem * rem, room.width * 0.42));
    const names = fitNames(
      spots.map(({ item }) => item.label),
      { width: longest, most: name * rem, weight: 500 },
    ).texts;
    const texts = spots.map(({ item, isRegion }, index) => {
      const isNumber = typeof item.value === 'number';
      const text = textOf(item, now);
      // The legend has the unit of the regions on its scale.
      const hasUnit = isNumber && (!isRegion || item.level);
      return {
        name: names[index],
        reading: [markOf(item), isNumber ? text : shorten(text, longest, value * rem, 650), hasUnit ? unit : ''],
      };
    });
    const requests = spots.map(({ item, x, y, isRegion }, index) => {
      const parts = texts[index].reading.map((text, part) =>
        text ? textWidth(text, (part === 1 ? value : 1) * rem, part === 1 ? 650 : 500) + GAP * rem : 0,
      );
      const nameWidth = textWidth(names[index], name * rem, 500);
      const readingWidth = parts[0] + parts[1] + parts[2] - GAP * rem;
      const width = Math.ceil(
        Math.max(nameWidth, readingWidth) + (isRegion && !item.level ? REGION_PADDING : padding) * rem,
      );
      return { x, y, isRegion, rank: Pins.rank(item), width, height: Math.ceil(height * rem) };
    });
    const key = JSON.stringify([room, requests]);
    if (key !== this.placed[nth].key) this.placed[nth] = { key, pages: placeLabels(requests, room) };
    return { form, texts, pages: this.placed[nth].pages };
  }
}

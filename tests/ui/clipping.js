// What a visitor could not read: text that is cut, outside its panel, on top of other text, or too small.

import { expect } from '@playwright/test';

export const SIZES = {
  '1080p': { width: 1920, height: 1080 },
  '720p': { width: 1280, height: 720 },
  '4:3': { width: 1024, height: 768 },
  portrait: { width: 1080, height: 1920 },
  strip: { width: 3840, height: 1080 },
  phone: { width: 390, height: 844 },
  'sideways phone': { width: 844, height: 390 },
};

/** A line for each fault under `selector`. Text that scrolls (`data-scrolls`) may reach beyond its box. */
export const clipped = (page, selector = '.stage') =>
  page.evaluate((within) => {
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    const faults = [];
    const placed = [];
    for (const root of document.querySelectorAll(within)) {
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_TEXT);
      for (let node; (node = walker.nextNode());) {
        const element = node.parentElement;
        if (!node.data.trim() || !element.checkVisibility({ visibilityProperty: true, opacityProperty: true })) {
          continue;
        }
        const name = `${element.closest('[data-panel]')?.dataset.panel ?? 'header'}: "${node.data.slice(0, 60)}"`;
        const size =
          parseFloat(getComputedStyle(element).fontSize) *
          (element.getScreenCTM ? Math.hypot(element.getScreenCTM().a, element.getScreenCTM().b) : 1);
        if (size < rem - 0.1) faults.push(`${name} is ${size.toFixed(1)} px`);
        if (element.closest('[data-scrolls]')) continue;
        const range = document.createRange();
        range.selectNodeContents(node);
        for (const line of [...range.getClientRects()].filter(({ width }) => width > 0)) {
          // A line's box is taller than its ink.
          const spare = Math.max(0, (line.height - 0.85 * size) / 2);
          const ink = {
            left: line.left + 1,
            right: line.right - 1,
            top: line.top + Math.min(spare, size / 3),
            bottom: line.bottom - Math.min(spare, size / 3),
          };
          for (let box = element; box !== document.body; box = box.parentElement) {
            const { overflow, display } = getComputedStyle(box);
            if (overflow === 'visible' || ['inline', 'contents'].includes(display)) continue;
            const edge = box.getBoundingClientRect();
            if (ink.left < edge.left || ink.right > edge.right || ink.top < edge.top || ink.bottom > edge.bottom) {
              faults.push(`${name} is cut`);
            }
          }
          if (ink.left < 0 || ink.right > innerWidth) faults.push(`${name} is off the display`);
          const under = placed.find(
            (other) =>
              other.node !== node &&
              ink.left < other.right &&
              other.left < ink.right &&
              ink.top < other.bottom &&
              other.top < ink.bottom,
          );
          if (under) faults.push(`${name} overlaps ${under.name}`);
          placed.push({ ...ink, node, name });
        }
      }
    }
    return [...new Set(faults)];
  }, selector);

/** Tries each size in turn, and waits for the page to be drawn for it. */
export async function expectToFit(page, sizes = SIZES, selector = '.stage') {
  for (const [name, size] of Object.entries(sizes)) {
    await page.setViewportSize(size);
    await page.evaluate(() => new Promise((drawn) => requestAnimationFrame(() => requestAnimationFrame(drawn))));
    await expect.poll(() => clipped(page, selector), { message: name, timeout: 5000 }).toEqual([]);
  }
}

// What a page shows and where, so that two pages can be compared.

import { expect } from '@playwright/test';

/**
 * Runs in the page, also in an old browser. Gives each drawn element's own text and its box, in the layout's px.
 * What is moving has a text but no box.
 */
function look() {
  const stage = document.querySelector('.stage');
  const frame = stage.getBoundingClientRect();
  const scaleX = frame.width / stage.offsetWidth;
  const scaleY = frame.height / stage.offsetHeight;
  const parts = {};
  const visit = (element, path, isMoving) => {
    const { display, visibility } = getComputedStyle(element);
    if (display === 'none' || visibility === 'hidden' || element.matches('.control')) return;
    const text = [...element.childNodes]
      .map((node) => (node.nodeType === Node.TEXT_NODE ? node.data : ''))
      .join('')
      .trim();
    const { left, top, right, bottom, width, height } = element.getBoundingClientRect();
    // Browsers differ on whether a shape's box includes its stroke, so a shape is asked for its outline.
    const isShape = element instanceof SVGGeometryElement;
    const outline = isShape && element.getBBox();
    const box = outline
      ? [outline.x, outline.y, outline.x + outline.width, outline.y + outline.height]
      : [left / scaleX, top / scaleY, right / scaleX, bottom / scaleY];
    const hasBox = !isMoving && width * height > 0 && !element.matches('g, [data-animated]');
    if (text || hasBox) parts[path] = { text, box: hasBox ? box.map(Math.round) : [] };
    // A ticker holds whichever texts are passing.
    if (element.matches('.ticker')) return;
    [...element.children].forEach((child, place) => {
      const name =
        child.getAttribute('data-panel') || `${(child.getAttribute('class') || child.localName).split(' ')[0]}${place}`;
      visit(child, `${path} ${name}`, isMoving || element.matches('[data-animated]'));
    });
  };
  visit(stage, '', false);
  return parts;
}

/** A line for each element that the two pages draw differently, and how many they have. */
async function compareLayouts(expectedPage, actualPage, tolerancePx) {
  const [expected, actual] = await Promise.all([expectedPage.evaluate(look), actualPage.evaluate(look)]);
  const paths = [...new Set([...Object.keys(expected), ...Object.keys(actual)])];
  const isSame = (one, other) =>
    one?.text === other?.text &&
    one.box.length === other.box.length &&
    one.box.every((side, n) => Math.abs(side - other.box[n]) <= tolerancePx);
  const differing = paths.filter((path) => !isSame(expected[path], actual[path]));
  return {
    count: paths.length,
    differences: differing.map(
      (path) => `${path}: ${JSON.stringify(expected[path])}, but ${JSON.stringify(actual[path])}`,
    ),
  };
}

/** Waits until the pages agree, since two pages do not draw a second's change in the same instant. */
export async function expectSameLayout(expectedPage, actualPage, { tolerancePx, name }) {
  await expect(async () => {
    const { count, differences } = await compareLayouts(expectedPage, actualPage, tolerancePx);
    expect(differences, name).toEqual([]);
    expect(count).toBeGreaterThan(60);
  }).toPass({ timeout: 30_000, intervals: [300] });
}

// Shapes: plain descriptions of SVG elements, in px, of which charts are made.

/**
 * A shape's SVG and `data-` attributes. `id` is not drawn: it tells apart the shapes of one class.
 * @typedef {{ id?: string | number } & Record<string, string | number | undefined>} Attributes
 */

/**
 * One SVG element. `name` is its class, and `place` its CSS transform.
 * @typedef {{ tag: string, name: string, attributes: Attributes, text?: string, place?: string }} Shape
 */

/** @typedef {{ x: number, y: number, width: number, height: number }} Box A rectangle. */

/**
 * A picture's size. `rem` is the smallest font size. `em` is the same, but grows with a large panel.
 * @typedef {{ width: number, height: number, rem: number, em: number }} Room
 */

/** @param {number} pixels */
export const round = (pixels) => Math.round(pixels * 10) / 10;

/** @type {(value: number, least: number, most: number) => number} */
export const clamp = (value, least, most) => Math.max(least, Math.min(value, most));

/** @type {(tag: string, name: string, attributes: Attributes) => Shape} */
export const shape = (tag, name, attributes) => ({ tag, name, attributes });

/** @type {(name: string, d: string, attributes?: Attributes) => Shape} */
export const path = (name, d, attributes) => shape('path', name, { d, ...attributes });

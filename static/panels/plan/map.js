// Loads the user's GeoJSON as a plan's background. It is drawn once; after that only the regions' shades change.

import { add, setAttribute, setStyle } from '../../shared/dom.js';
import { TIMEOUT_MS, withTimeout } from '../../shared/download.js';
import { untranslated } from '../../shared/translations.js';
import { matcher } from './names.js';
import { Pins } from './pins.js';
import { fitProjection } from './projection.js';
import { interiorPoint, shapeOf, snap } from './shapes.js';

/** @import { Background, Item } from '../plan.js' */
/** @import { Point } from './projection.js' */

/**
 * All the features that have one name.
 * @typedef {{ paths: HTMLElement[], polygons: Point[][][], point?: Point }} Place
 */

/** The longer side of the map's view box, in units finer than a display's pixels. */
const GRID = 4000;

/**
 * @param {URL} url
 * @param {string} nameProperty
 * @returns {Promise<Background>}
 */
export async function loadMap(url, nameProperty) {
  /** @type {{ features: any[] }} */
  const { features } = await withTimeout(TIMEOUT_MS, async (signal) =>
    (await fetch(url.href, { signal, credentials: 'same-origin' })).json(),
  );
  const shapes = features.map((feature) => shapeOf(feature?.geometry));
  const { aspect, project } = fitProjection(
    shapes.flatMap(({ polygons, lines, points }) => [...polygons.flat(), ...lines, ...points.map((point) => [point])]),
  );
  const size = [GRID * Math.min(1, aspect), GRID / Math.max(1, aspect)];
  const onSheet = (/** @type {Point} */ point) => project(point).map((share, axis) => share * size[axis]);

  const element = document.createElementNS('http://www.w3.org/2000/svg', 'svg');
  element.setAttribute('viewBox', `0 0 ${size.join(' ')}`);
  /** @type {(className: string, lines: Point[][], end: string) => HTMLElement} */
  const trace = (className, lines, end) => {
    const path = add(element, 'path', className);
    path.setAttribute(
      'd',
      lines
        .filter(({ length }) => length)
        .map((line) => `M${line.join(' ')}${end}`)
        .join(''),
    );
    return path;
  };

  /** @type {Map<string, Place>} */
  const places = new Map();
  let regionCount = 0;
  shapes.forEach((shape, index) => {
    const name = String(features[index]?.properties?.[nameProperty] ?? '');
    const place = places.get(name) ?? { paths: [], polygons: [] };
    if (name) places.set(name, place);
    place.point ??= shape.points.map(onSheet)[0];
    if (!shape.polygons.length) return;
    const polygons = shape.polygons.map((rings) => rings.map((ring) => snap(ring.map(onSheet))));
    const path = trace('region', polygons.flat(), 'Z');
    path.dataset.name = name;
    if (name) regionCount++;
    place.paths.push(path);
    place.polygons = place.polygons.concat(polygons);
  });
  trace(
    'route',
    shapes.flatMap(({ lines }) => lines.map((line) => snap(line.map(onSheet)))),
    '',
  );

  const match = matcher([...places.keys()]);
  const placeOf = (/** @type {Item} */ item) => places.get(match(untranslated(item).label) ?? '');
  /** @type {Set<HTMLElement>} */
  let shaded = new Set();

  return {
    element,
    aspect,
    locate(item) {
      if (typeof item.x === 'number' && typeof item.y === 'number') {
        const [x, y] = project([item.x, item.y]);
        return Math.abs(x - 0.5) <= 0.501 && Math.abs(y - 0.5) <= 0.501 ? { item, x, y } : undefined;
      }
      const place = placeOf(item);
      const isRegion = Boolean(place?.paths.length);
      if (place && isRegion) place.point ??= interiorPoint(place.polygons);
      return place?.point && { item, isRegion, x: place.point[0] / size[0], y: place.point[1] / size[1] };
    },
    shade(regions, tint) {
      // Of several items on one region, the worst comes last and stays.
      const valued = regions.filter(({ value }) => value !== null).sort((a, b) => Pins.rank(a) - Pins.rank(b));
      const wanted = new Map(valued.flatMap((item) => (placeOf(item)?.paths ?? []).map((path) => [path, item])));
      for (const path of shaded) if (!wanted.has(path)) path.removeAttribute('data-level');
      for (const [path, item] of wanted) {
        setAttribute(path, 'data-level', item.level ?? 'normal');
        setStyle(path, '--tint', tint(item).toFixed(2));
      }
      shaded = new Set(wanted.keys());
      return shaded.size < regionCount;
    },
  };
}

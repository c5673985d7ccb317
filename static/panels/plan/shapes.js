// Reads GeoJSON's geometries: their parts, their outlines, and the point where a label belongs.

/** @import { Point } from './projection.js' */

/** @typedef {Point[][]} Polygon An outline and then its holes, each wound either way. */
/** @typedef {{ polygons: Polygon[], lines: Point[][], points: Point[] }} Shape The parts of one geometry. */

const SCANS = 15;

/** @type {(value: unknown) => any[]} */
const list = (value) => (Array.isArray(value) ? value : []);
/** @type {(line: unknown) => Point[]} */
const pointsOf = (line) => list(line).filter((point) => Number.isFinite(point?.[0]) && Number.isFinite(point[1]));

/**
 * Splits a geometry into its parts. Malformed parts are dropped, so that one bad feature does not lose the whole map.
 * @param {any} geometry
 * @returns {Shape}
 */
export function shapeOf(geometry) {
  /** @type {(geometry: any) => any[]} */
  const singles = (each) => (each?.type === 'GeometryCollection' ? list(each.geometries).flatMap(singles) : [each]);
  const parts = (/** @type {string} */ type) =>
    singles(geometry).flatMap((each) =>
      each?.type === type ? [each.coordinates] : each?.type === `Multi${type}` ? list(each.coordinates) : [],
    );
  return {
    polygons: parts('Polygon')
      .map((rings) => list(rings).map(pointsOf))
      .filter((rings) => rings[0]?.length > 2),
    lines: parts('LineString').map(pointsOf),
    points: pointsOf(parts('Point')),
  };
}

/**
 * A line in whole units, without the points that then repeat. This is what keeps a detailed file light.
 * @param {Point[]} line
 */
export function snap(line) {
  return line
    .map((point) => point.map(Math.round))
    .filter(([x, y], n, all) => !n || x !== all[n - 1][0] || y !== all[n - 1][1]);
}

/** @param {Point[]} ring */
function areaOf(ring) {
  return Math.abs(
    ring.reduce((sum, [x, y], n) => sum + x * ring[(n + 1) % ring.length][1] - y * ring[(n + 1) % ring.length][0], 0),
  );
}

/**
 * Where a line at `level` on `axis` crosses a polygon's edges, in order along the other axis.
 * @param {Polygon} polygon
 * @param {0 | 1} axis
 * @param {number} level
 */
function crossings(polygon, axis, level) {
  const found = [];
  for (const ring of polygon) {
    for (let n = 0; n < ring.length; n++) {
      const a = ring[n];
      const b = ring[(n + 1) % ring.length];
      if (a[axis] > level !== b[axis] > level) {
        found.push(a[1 - axis] + ((level - a[axis]) / (b[axis] - a[axis])) * (b[1 - axis] - a[1 - axis]));
      }
    }
  }
  return found.sort((a, b) => a - b);
}

/**
 * A point deep inside the largest polygon. The centroid of a crescent or a ring lies outside it.
 * @param {Polygon[]} polygons
 */
export function interiorPoint(polygons) {
  const areas = polygons.map(([outline]) => areaOf(outline));
  const polygon = polygons[areas.indexOf(areas.reduce((a, b) => Math.max(a, b)))];
  const top = polygon[0].reduce((y, point) => Math.min(y, point[1]), polygon[0][0][1]);
  const bottom = polygon[0].reduce((y, point) => Math.max(y, point[1]), polygon[0][0][1]);
  let best = { point: polygon[0][0], room: 0 };
  for (let scan = 0.5; scan < SCANS; scan++) {
    const y = top + ((bottom - top) * scan) / SCANS;
    const edges = crossings(polygon, 1, y);
    for (let n = 0; n + 1 < edges.length; n += 2) {
      const x = (edges[n] + edges[n + 1]) / 2;
      const room = (x - edges[n]) * Math.min(...crossings(polygon, 0, x).map((edge) => Math.abs(edge - y)));
      if (room > best.room) best = { point: [x, y], room };
    }
  }
  return best.point;
}

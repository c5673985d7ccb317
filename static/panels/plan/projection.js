// Projects GeoJSON's coordinates onto a flat map.

/** @typedef {number[]} Point An x and a y, or a longitude and a latitude. */

const RADIAN = Math.PI / 180;

/**
 * @param {Point[][]} lines
 * @param {(point: Point) => number} measure
 */
function extent(lines, measure) {
  let least = Infinity;
  let most = -Infinity;
  for (const line of lines) {
    for (const point of line) {
      const value = measure(point);
      least = Math.min(least, value);
      most = Math.max(most, value);
    }
  }
  return { least, most, span: most - least };
}

/**
 * Picks a projection. Mercator keeps the shapes of a country or a campus; Miller's form of it can also show the poles.
 * @param {Point[][]} lines
 * @returns {(point: Point) => Point} with y upwards
 */
function flatten(lines) {
  const across = extent(lines, (point) => point[0]);
  const up = extent(lines, (point) => point[1]);
  // Files often pass the limits by a rounding error.
  const farEast = Math.max(-across.least, across.most);
  const farNorth = Math.max(-up.least, up.most);
  if (farEast > 180.001 || farNorth > 90.001) return (point) => point;

  const eastward = (/** @type {Point} */ [x]) => (x < 0 ? x + 360 : x);
  const crossesGreenwich = () =>
    lines.some((line) =>
      line.some(([x], n) => n > 0 && x < 0 !== line[n - 1][0] < 0 && Math.abs(x - line[n - 1][0]) <= 180),
    );
  const spansDateLine = across.span > 180 && extent(lines, eastward).span < 0.7 * across.span && !crossesGreenwich();
  const ease = up.span > 70 || farNorth > 80 ? 0.8 : 1;
  return (point) => [
    (spansDateLine ? eastward(point) : point[0]) * RADIAN,
    Math.asinh(Math.tan(ease * point[1] * RADIAN)) / ease,
  ];
}

/**
 * A projection that fits all of `lines`, into fractions of a sheet from its left and top.
 * @param {Point[][]} lines
 * @returns {{ aspect: number, project: (point: Point) => Point }}
 */
export function fitProjection(lines) {
  const flat = flatten(lines);
  const across = extent(lines, (point) => flat(point)[0]);
  const up = extent(lines, (point) => flat(point)[1]);
  // One point, or a straight row of them, still gets a width and a height.
  const least = Math.max(across.span, up.span, 0) / 20 || 1e-4;
  const width = Math.max(across.span, least);
  const height = Math.max(up.span, least);
  return {
    aspect: width / height,
    project(point) {
      const [x, y] = flat(point);
      return [0.5 + (x - across.least - across.span / 2) / width, 0.5 - (y - up.least - up.span / 2) / height];
    },
  };
}

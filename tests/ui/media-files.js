// Invented pictures and shapes for the media specs.

export const picture = (colour, more = '') =>
  `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 400 200"><rect width="400" height="200" fill="${colour}"/>${more}</svg>`;

/** Twice as wide as it is high. */
export const FLOOR = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1000 500" fill="none" stroke="#7d8fa3" stroke-width="3">
  <rect x="4" y="4" width="992" height="492" fill="#7d8fa31a" stroke-width="6"/>
  <path d="M4 200H200m50 0H480m50 0H760m50 0H996M4 300H300m50 0H700m50 0H996M280 4V200M560 4V200M840 4V200M420 300V496M800 300V496"/></svg>`;

export const feature = (name, type, coordinates) => ({
  type: 'Feature',
  properties: { name },
  geometry: { type, coordinates },
});

export const collection = (features) => JSON.stringify({ type: 'FeatureCollection', features });

export const square = (x, y, side) => [
  [x, y],
  [x + side, y],
  [x + side, y + side],
  [x, y + side],
  [x, y],
];

/** A country of ragged districts that share their borders, with `detail` points on each side of each. */
export function districts(names, columns, detail = 24) {
  const warp = ([u, v]) => [
    110 + u + 0.22 * Math.sin(v * 2.1 + u) + 0.06 * Math.sin(v * 9 + u * 5) + 0.02 * Math.sin(v * 31),
    30 + 0.8 * (v + 0.2 * Math.sin(u * 1.7 + v * 1.3) + 0.06 * Math.sin(u * 11 + v * 3) + 0.02 * Math.sin(u * 29)),
  ];
  return names.map((name, n) => {
    const corners = square(n % columns, Math.floor(n / columns), 1);
    const side = ([x, y], [toX, toY]) =>
      Array.from({ length: detail }, (_, step) => [x + ((toX - x) * step) / detail, y + ((toY - y) * step) / detail]);
    const ring = [...corners.slice(1).flatMap((to, k) => side(corners[k], to)), corners[0]].map(warp);
    return feature(name, 'Polygon', [n % 2 ? ring.reverse() : ring]);
  });
}

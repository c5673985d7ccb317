// Writes times in the wall's zone, each with the offset that the zone has on that date.

/** Times beyond this are not shown, since their year may have five digits. */
const LATEST_MS = 2e14;

/**
 * The earliest first.
 * @type {{ from: number, seconds: number }[]}
 */
let offsets = [];

/** @param {typeof offsets} utcOffsets as the console's status gives them */
export function setZone(utcOffsets) {
  offsets = utcOffsets;
}

/**
 * Writes a time such as `2030-07-01 08:00:00`. Until the zone is known, it gives `…`.
 * @param {number | null | undefined} at
 */
export function when(at) {
  if (!at || Math.abs(at) >= LATEST_MS) return '–';
  if (!offsets.length) return '…';
  const { seconds } = offsets.filter(({ from }) => from <= at).pop() ?? offsets[0];
  return new Date(at + seconds * 1000).toISOString().slice(0, 19).replace('T', ' ');
}

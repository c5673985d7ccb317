// Times on the wall's clock, each with the offset that the wall's zone has on that date.

/** A later year has five digits. */
const LATEST_MS = 2e14;

/** The earliest first. @type {{ from: number, seconds: number }[]} */
let offsets = [];

/** @param {typeof offsets} utcOffsets as the console's status gives them */
export function setZone(utcOffsets) {
  offsets = utcOffsets;
}

/**
 * As `2030-07-01 08:00:00`. Until the zone is known, any time would be a guess.
 * @param {number | null | undefined} at
 */
export function when(at) {
  if (!at || Math.abs(at) >= LATEST_MS) return '–';
  if (!offsets.length) return '…';
  const { seconds } = offsets.filter(({ from }) => from <= at).pop() ?? offsets[0];
  return new Date(at + seconds * 1000).toISOString().slice(0, 19).replace('T', ' ');
}

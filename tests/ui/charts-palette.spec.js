// The charts' colours stay distinct, also for colour-blind eyes.

import { readFileSync } from 'node:fs';
import { expect, test } from '@playwright/test';

/** On linear RGB, at full severity, from Machado, Oliveira and Fernandes (2009). */
const EYES = {
  'normal vision': [
    [1, 0, 0],
    [0, 1, 0],
    [0, 0, 1],
  ],
  deuteranopia: [
    [0.367322, 0.860646, -0.227968],
    [0.280085, 0.672501, 0.047413],
    [-0.01182, 0.04294, 0.968881],
  ],
  protanopia: [
    [0.152286, 1.052583, -0.204868],
    [0.114503, 0.786281, 0.099216],
    [-0.003882, -0.048116, 1.051998],
  ],
};
/** The two halves of the way to Oklab. */
const TO_CONES = [
  [0.41222147, 0.53633254, 0.05144599],
  [0.2119035, 0.68069955, 0.10739696],
  [0.08830246, 0.28171884, 0.6299787],
];
const TO_OKLAB = [
  [0.21045426, 0.79361779, -0.00407205],
  [1.9779985, -2.42859221, 0.45059371],
  [0.02590404, 0.78277177, -0.80867577],
];

const times = (matrix, vector) =>
  matrix.map((row) => row.reduce((sum, factor, index) => sum + factor * vector[index], 0));
const linear = (hex) =>
  hex
    .match(hex.length > 3 ? /../g : /./g)
    .map((part) => parseInt(part.padEnd(2, part), 16) / 255)
    .map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4));
const seen = (colour, eye) =>
  times(
    TO_OKLAB,
    times(
      TO_CONES,
      times(eye, colour).map((c) => Math.min(1, Math.max(0, c))),
    ).map(Math.cbrt),
  );
const distance = (a, b, eye) => Math.hypot(...seen(a, eye).map((part, index) => 100 * (part - seen(b, eye)[index])));
const brightness = (colour) => times([[0.2126, 0.7152, 0.0722]], colour)[0] + 0.05;

const styles = ['static/base.css', 'static/charts/picture.css'].map((file) => readFileSync(file, 'utf8')).join('');

['dark', 'light'].forEach((theme, nth) => {
  const colour = (name) => linear([...styles.matchAll(new RegExp(`--${name}: #(\\w+);`, 'g'))][nth][1]);

  test(`the ${theme} theme's eight colours stand apart from each other, the warnings and the card`, () => {
    const inks = [0, 1, 2, 3, 4, 5, 6, 7].map((index) => colour(`ink-${index}`));
    for (const [name, eye] of Object.entries(EYES)) {
      const apart = Math.min(
        ...inks.flatMap((ink, index) => inks.slice(0, index).map((other) => distance(ink, other, eye))),
      );
      const fromWarnings = Math.min(
        ...inks.flatMap((ink) => ['warn', 'bad'].map((warning) => distance(ink, colour(warning), eye))),
      );
      console.log(
        `${theme}, ${name}: ${apart.toFixed(1)} apart and ${fromWarnings.toFixed(1)} from the warnings, in Oklab × 100`,
      );
      expect(Math.min(apart, fromWarnings), name).toBeGreaterThan(8);
    }
    const contrasts = inks
      .map((ink) => brightness(ink) / brightness(colour('card')))
      .map((ratio) => Math.max(ratio, 1 / ratio));
    expect(Math.min(...contrasts)).toBeGreaterThanOrEqual(3);
  });
});

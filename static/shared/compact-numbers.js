// Writes large numbers in few characters: 12.9K, or 1.29万 in Chinese. Chromium before 77 cannot do this itself.

/** The largest first. */
const MULTIPLES = {
  en: [
    { factor: 1e12, sign: 'T' },
    { factor: 1e9, sign: 'B' },
    { factor: 1e6, sign: 'M' },
    { factor: 1e3, sign: 'K' },
  ],
  zh: [
    { factor: 1e12, sign: '万亿' },
    { factor: 1e8, sign: '亿' },
    { factor: 1e4, sign: '万' },
  ],
};

/**
 * @param {number} value
 * @param {string} language
 * @param {number} digits how many significant digits to keep
 */
export function compact(value, language, digits) {
  // Rounded before the multiple is chosen, since 999,999 is 1M.
  const rounded = Number(value.toPrecision(digits));
  const multiple = MULTIPLES[language === 'en' ? 'en' : 'zh'].find(({ factor }) => Math.abs(rounded) >= factor);
  return multiple ? `${Number((rounded / multiple.factor).toPrecision(digits))}${multiple.sign}` : String(rounded);
}

// Numbers as people read them.

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, minimumSignificantDigits: 3 });
const whole = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

/** @type {[number, string][]} */
const timeUnits = [[3600e9, 'h'], [60e9, 'min'], [1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];
/** @type {[number, string][]} */
const byteUnits = [[1e9, 'GB'], [1e6, 'MB'], [1e3, 'kB']];

/**
 * @param {number} value
 * @param {[number, string][]} units
 * @param {string} smallest
 */
function scaled(value, units, smallest) {
  const unit = units.find(([size]) => Math.abs(value) >= size * 0.9995);
  if (unit) return `${digits.format(value / unit[0])} ${unit[1]}`;
  return value ? `${whole.format(value)} ${smallest}` : '0';
}

/** @param {number} n */
export const count = (n) => whole.format(n);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** @param {number} nanoseconds */
export const duration = (nanoseconds) => scaled(nanoseconds, timeUnits, 'ns');

/** @param {number} n */
export const bytes = (n) => scaled(n, byteUnits, 'B');

/**
 * Writes a time since the start with enough digits to tell apart times that are `step` apart.
 * @param {number} nanoseconds
 * @param {number} step
 */
export function instant(nanoseconds, step) {
  const [size, name] = nanoseconds < 1e9 && step < 1e8 ? [1e6, 'ms'] : [1e9, 's'];
  const decimals = Math.min(9, Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)));
  return `${(nanoseconds / size).toFixed(decimals)} ${name}`;
}

/**
 * @param {number} part
 * @param {number} total
 */
export function percent(part, total) {
  const share = total ? (100 * part) / total : 0;
  if (share > 0 && share < 0.05) return '<0.1%';
  return `${share === 0 || Math.abs(share) >= 99.95 ? share.toFixed(0) : share.toFixed(1)}%`;
}

/**
 * Returns round times between two others, about a hundred pixels apart, with their labels.
 * @param {number} from
 * @param {number} to
 * @param {number} width
 */
export function ticks(from, to, width) {
  const rough = Math.max(1, ((to - from) * 90) / Math.max(width, 90));
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
  const found = [];
  for (let time = Math.ceil(from / step) * step; time < to; time += step) {
    found.push({ x: ((time - from) / (to - from)) * width, label: time ? instant(time, step) : '0' });
  }
  return found;
}

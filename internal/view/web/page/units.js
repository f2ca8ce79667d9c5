// Numbers as people read them, with the digits that the terminal gives.

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3, minimumSignificantDigits: 3 });

/** @type {[number, string][]} */
const timeUnits = [[1e9, 's'], [1e6, 'ms'], [1e3, 'µs']];

/**
 * For each unit, from which whole on its parts are divided by what, with how many decimals.
 * @type {Record<string, [from: number, per: number, decimals: number, suffix: string][]>}
 */
const scales = {
  nanoseconds: [[100e9, 1e9, 2, ' s'], [1e9, 1e6, 0, ' ms'], [10e6, 1e6, 1, ' ms'], [0, 1e6, 3, ' ms']],
  bytes: [[1e8, 1e6, 1, ' MB'], [1e5, 1e3, 1, ' kB'], [0, 1, 0, ' B']],
};

/**
 * Rounds as Go does, an exact tie to the even digit, and puts commas between the thousands.
 * @param {number} value
 * @param {number} decimals
 */
function fixed(value, decimals) {
  const tie = /^(.*[02468])\.?50{24}$/.exec(value.toFixed(decimals + 25));
  return (tie?.[1] ?? value.toFixed(decimals)).replace(/\d+/, (whole) => whole.replace(/\B(?=(\d{3})+$)/g, ','));
}

/**
 * Writes all parts of one whole in one unit, so that they compare at a glance.
 * @param {number} part
 * @param {number} whole
 * @param {string} unit
 */
export function inScale(part, whole, unit) {
  const [, per, decimals, suffix] = scales[unit]?.find(([from]) => Math.abs(whole) >= from) ?? [0, 1, 0, ''];
  return fixed(part / per, decimals) + suffix;
}

/** @param {number} n */
export const count = (n) => fixed(n, 0);

/**
 * @param {number} n
 * @param {string} noun
 */
export const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;

/** From here on a time is given in hours, minutes and seconds. */
const longTime = 100e9;

/**
 * @param {number} nanoseconds
 * @param {number} decimals
 */
function inMinutes(nanoseconds, decimals) {
  const seconds = Number((nanoseconds / 1e9).toFixed(decimals));
  const [hours, minutes, rest] = [Math.floor(seconds / 3600), Math.floor(seconds / 60) % 60, seconds % 60];
  return [hours && `${hours}h`, (minutes || (hours && rest)) && `${minutes}m`, rest && `${rest.toFixed(decimals)}s`].filter(Boolean).join(' ');
}

/** @param {number} nanoseconds */
export function duration(nanoseconds) {
  if (nanoseconds >= longTime) return inMinutes(nanoseconds, 0);
  const unit = timeUnits.find(([size]) => Math.abs(nanoseconds) >= size * 0.9995);
  if (unit) return `${digits.format(nanoseconds / unit[0])} ${unit[1]}`;
  return nanoseconds ? `${count(nanoseconds)} ns` : '0';
}

/** @param {number} n */
export const bytes = (n) => (n >= 1e6 ? `${fixed(n / 1e6, 1)} MB` : n >= 1e3 ? `${fixed(n / 1e3, 1)} kB` : `${count(n)} B`);

/**
 * Writes a single value of any unit.
 * @param {number} value
 * @param {string} unit
 */
export function measured(value, unit) {
  if (unit === 'nanoseconds') return duration(value);
  if (unit === 'bytes') return bytes(value);
  return count(value) + (unit === 'percent' ? '%' : unit && unit !== 'count' ? ` ${unit}` : '');
}

/**
 * Writes a time since the start with enough digits to tell apart times that are `step` apart.
 * @param {number} nanoseconds
 * @param {number} step
 */
export function instant(nanoseconds, step) {
  const [size, name] = nanoseconds < 1e9 && step < 1e8 ? [1e6, 'ms'] : [1e9, 's'];
  const decimals = Math.min(9, Math.max(0, Math.ceil(Math.log10(size / step) - 1e-9)));
  return nanoseconds >= longTime || step >= 60e9 ? inMinutes(nanoseconds, decimals) : `${(nanoseconds / size).toFixed(decimals)} ${name}`;
}

/**
 * @param {number} part
 * @param {number} total
 */
export const percent = (part, total) => `${fixed(total ? (100 * part) / total : 0, 1)}%`;

/**
 * @param {number} change
 * @param {(size: number) => string} write
 */
export const signed = (change, write) => (change ? `${change > 0 ? '+' : '−'}${write(Math.abs(change))}` : '0');

/** The steps of a clock, in seconds. */
const clockSteps = [15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400];

/** @param {number} rough in nanoseconds */
function roundStep(rough) {
  if (rough > 10e9) return 1e9 * (clockSteps.find((step) => step * 1e9 >= rough) ?? Math.ceil(rough / 86400e9) * 86400);
  const power = 10 ** Math.floor(Math.log10(rough));
  return power * ([1, 2, 5].find((factor) => factor * power >= rough) ?? 10);
}

/**
 * Returns round times between two others, about a hundred pixels apart, with their labels.
 * @param {number} from
 * @param {number} to
 * @param {number} width
 */
export function ticks(from, to, width) {
  const step = roundStep(Math.max(1, ((to - from) * 90) / Math.max(width, 90)));
  const found = [];
  for (let time = Math.ceil(from / step) * step; time < to; time += step) {
    found.push({ x: ((time - from) / (to - from)) * width, label: time ? instant(time, step) : '0' });
  }
  return found;
}

// What stays the same while the page is open: the names that answers refer to by number.
import { askFirst } from './api.js';
import { inScale, percent } from './units.js';

/** @type {import('./answers.js').Profile} */
export const profile = await askFirst('profile');

/** @param {string} value a name that `--value` takes */
export const measureName = (value) => ({ cpu: 'CPU time', wall: 'Wall time', await: 'Awaited time', alloc: 'Allocated', calls: 'Calls', samples: 'Weight' })[value] ?? value;

/** A trace without times, whose weights are calls. */
export const countsCalls = profile.measure === 'calls';

/** What a function's own weight is called, and its weight with all that it calls. */
export const terms = countsCalls ? { self: 'Calls', total: 'With callees' } : { self: 'Self', total: 'Total' };

/** A trace sees calls whose time is too small to measure. @param {number} part */
const isUnmeasured = (part) => !part && profile.traced && !countsCalls;

/**
 * Writes a weight in the profile's unit.
 * @param {number} part
 * @param {number} whole which decides the unit and the digits
 */
export const weight = (part, whole) => (isUnmeasured(part) ? '-' : inScale(part, whole, profile.unit));

/**
 * @param {number} part
 * @param {number} whole
 */
export const share = (part, whole) => (isUnmeasured(part) ? '' : percent(part, whole));

/** @param {number} fn */
export const nameOf = (fn) => profile.functions.name[fn] || '(unknown)';

/** @param {number} fn */
export const fileOf = (fn) => profile.files[profile.functions.file[fn]];

/**
 * Returns the end of a path, which is what tells files apart.
 * @param {string} path
 */
export function shortPath(path) {
  const inPackage = path.split(/node_modules[\\/]/);
  if (inPackage.length > 1 || path.startsWith('node:')) return inPackage[inPackage.length - 1];
  return path.replace(/[?#].*/, '').split(/[\\/]/).filter(Boolean).slice(-2).join('/') || path;
}

/** @param {string} path */
export const baseName = (path) => shortPath(path).replace(/.*\//, '');

/**
 * @param {number} fn
 * @param {{line: number, column?: number}} [position] by default the line on which the function starts
 * @param {(path: string) => string} [shorten]
 */
export function placeOf(fn, { line, column } = { line: profile.functions.line[fn] }, shorten = shortPath) {
  const { path } = fileOf(fn);
  return path && [shorten(path), line, line && column].filter(Boolean).join(':');
}

/** @param {number} fn */
export const fullPlaceOf = (fn) => placeOf(fn, undefined, String);

/** Says what a function is that has no place. @param {number} fn */
export const kindOf = (fn) => ({ builtin: 'built-in', host: 'host', wasm: 'WebAssembly' })[profile.functions.kind[fn]] ?? '';

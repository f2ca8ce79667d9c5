// What stays the same while the page is open: the names that answers refer to by number.
import { ask } from './api.js';
import { bytes, count, duration } from './units.js';

/** @type {import('./answers.js').Profile} */
export const profile = await ask('profile');

/** Writes a weight in the profile's unit. */
export const weight = { nanoseconds: duration, bytes }[profile.unit] ?? count;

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
 * @param {number} [line]
 * @param {(path: string) => string} [shorten]
 */
export function placeOf(fn, line = profile.functions.line[fn], shorten = shortPath) {
  const { path } = fileOf(fn);
  return path && shorten(path) + (line ? `:${line}` : '');
}

/** @param {number} fn */
export const fullPlaceOf = (fn) => placeOf(fn, undefined, String);

/** Says what a function is that has no place. @param {number} fn */
export const kindOf = (fn) => ({ builtin: 'built-in', host: 'host', wasm: 'WebAssembly' })[profile.functions.kind[fn]] ?? '';

let searched = '';
/** @type {boolean[]} */
let found = [];

/**
 * Returns, for each function, whether its name or file holds the text.
 * @param {string} search
 */
export function matches(search) {
  if (search !== searched || !found.length) {
    const text = search.toLowerCase();
    const files = profile.files.map((file) => file.path.toLowerCase().includes(text));
    found = profile.functions.name.map((name, fn) => files[profile.functions.file[fn]] || name.toLowerCase().includes(text));
    searched = search;
  }
  return found;
}

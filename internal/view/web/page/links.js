// The ways from one place to another.
import { profile } from './profile.js';
import { isFound } from './search.js';
import { keep, landing, navigate, state } from './state.js';

/** A search that is left over must not hide where a link leads. @param {number} fn */
const arrivalAt = (fn) => ({ fn, half: '', top: landing, list: landing, search: isFound({ fn }) ? state.search : '' });

/**
 * @param {number} fn
 * @param {string} [view]
 */
export const openFunction = (fn, view = state.view) => navigate(view === 'flame' ? { view, fn, level: 0, at: 0 } : { view, ...arrivalAt(fn) });

/** @param {{fn: number, line?: number, column?: number}} position with no line for the function's hottest */
export function openSource({ fn, line = 0, column = 0 }) {
  const file = profile.functions.file[fn];
  navigate({ view: 'source', ...arrivalAt(fn), file: profile.files[file].script ? file : 0, line, column });
}

export const closeFunction = () => navigate({ fn: 0, ...keep('file', 'line', 'column') });

// The search field and its words, each of which must occur, in any case.
import { el } from './dom.js';
import { state } from './state.js';

export const searchField = el('input', { type: 'search', placeholder: 'Search  /', ariaLabel: 'Search', spellcheck: false });

export function renderSearchField() {
  if (searchField.value !== state.search) searchField.value = state.search;
}

let latest = { search: '', words: /** @type {string[]} */ ([]) };

/** Returns the same array for as long as the search stays the same. */
export function words() {
  if (latest.search !== state.search) latest = { search: state.search, words: state.search.toLowerCase().split(/\s+/).filter(Boolean) };
  return latest.words;
}

/** @param {string} text */
export function holdsSearch(text) {
  const lower = text.toLowerCase();
  return words().every((word) => lower.includes(word));
}

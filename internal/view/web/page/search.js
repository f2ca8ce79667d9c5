// The functions that the search finds.
import { fileOf, nameOf, profile } from './profile.js';
import { holdsSearch, words } from './words.js';

/** @import { Layout, Matches } from './answers.js' */

/** @type {{words: string[], functions?: boolean[], digits?: string}} */
let latest = { words: [] };

/**
 * Returns a function's name and place, as the terminal writes them.
 * @param {number} fn
 * @param {{line: number, column: number}} [position] by default where it starts
 */
export const searchedText = (fn, { line, column } = { line: profile.functions.line[fn], column: profile.functions.column[fn] }) =>
  [`${nameOf(fn)} ${fileOf(fn).path}`, line, column].filter(Boolean).join(':');

/** Returns for each function whether it is found, or nothing if there is no search. */
export function matches() {
  if (!words().length) return undefined;
  if (latest.words !== words()) latest = { words: words() };
  return (latest.functions ??= profile.functions.name.map((_, fn) => fn > 0 && holdsSearch(searchedText(fn))));
}

/** @param {{fn: number}} row */
export const isFound = ({ fn }) => matches()?.[fn] ?? true;

/**
 * Returns the function with just the name that is searched for, or else the first that is found.
 * It prefers one in a script to a label, which has no callers to show.
 * @param {{fn: number}[]} rows
 */
export function bestMatch(rows) {
  const found = rows.filter(isFound);
  const name = words().join(' ');
  return (found.find(({ fn }) => nameOf(fn).toLowerCase() === name) ?? found.find(({ fn }) => fileOf(fn).script) ?? found[0])?.fn ?? 0;
}

/**
 * Writes the functions that are found for the server: four to a hexadecimal digit.
 * @param {boolean[]} found
 */
export function digitsOf(found) {
  const digit = (/** @type {number} */ at) => [0, 1, 2, 3].reduce((sum, bit) => sum + (found[4 * at + bit] ? 1 << bit : 0), 0).toString(16);
  return (latest.digits ??= Array.from({ length: Math.ceil(found.length / 4) }, (_, at) => digit(at)).join(''));
}

/**
 * Does for an exported page what the server does, as far as the graph that the page holds goes.
 * @param {Layout} layout
 * @param {boolean[]} found
 * @param {boolean} timed is set if widths are times, which hold gaps
 * @returns {Matches}
 */
export function matchesIn({ x, size, self, depth, fn }, found, timed) {
  /** @type {boolean[]} */
  const inMatch = [];
  const boxes = [];
  let weight = 0;
  for (let box = 0, parent = 0; box < x.length; box++) {
    while (depth[box] && (depth[parent] < depth[box] - 1 || x[parent] + size[parent] <= x[box])) parent++;
    const isBelow = depth[box] > 0 && inMatch[parent];
    inMatch[box] = isBelow || found[fn[box]];
    if (inMatch[box] && !isBelow) boxes.push({ fn: fn[box], level: depth[box], x: x[box], size: size[box] });
    if (inMatch[box]) weight += timed ? self[box] : isBelow ? 0 : size[box];
  }
  return { weight, count: boxes.length, boxes: boxes.sort((a, b) => b.size - a.size) };
}

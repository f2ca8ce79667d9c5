// The text that ran, with each line's heat and its deoptimizations.
import { ask, exported, Feed, isSelecting } from './api.js';
import { packageTint } from './colors.js';
import { el, fill, iconButton, styled } from './dom.js';
import { amount, deoptLabel, emptyState, noSamples, swatch } from './parts.js';
import { baseName, fileOf, nameOf, profile, shortPath, terms, weight } from './profile.js';
import { Table, VirtualList } from './rows.js';
import { bestMatch, matches } from './search.js';
import { changeDetector, keep, landing, navigate, redrawAfter, state, update } from './state.js';
import { percent } from './units.js';
import { holdsSearch } from './words.js';

/** @import { Files, Functions, Heat, SourceRow } from './answers.js' */

/** @type {Feed<Functions>} */
const functionFeed = new Feed();
/** @type {Feed<Files>} */
const fileFeed = new Feed();
/** @type {Feed<Heat>} */
const heatFeed = new Feed();
let total = 0;

/** @param {Files['rows'][number]} row */
function fileLabel({ file }) {
  const { path, package: index } = profile.files[file];
  const folder = shortPath(path).slice(0, -baseName(path).length - 1);
  return el('span', { className: 'label', title: path }, swatch(packageTint(index)), el('span', 'name', baseName(path) || '(no name)'), el('span', 'place', folder));
}

const files = new Table(
  /** @type {import('./rows.js').Column<Files['rows'][number]>[]} */ ([
    { title: 'File', width: '1fr', key: (row) => baseName(profile.files[row.file].path), cell: fileLabel },
    { title: terms.self, width: '124px', numeric: true, initial: true, key: (row) => row.self, cell: (row) => amount(row.self, total) },
  ]),
  'list',
  { select: (row) => navigate({ file: row.file, fn: 0 }, 'select'), open: () => listing.element.focus() },
);

/** @type {Map<string, SourceRow[] | null>} */
const pages = new Map();
let pagesLoaded = 0;

/**
 * Returns a row of the file's text, or nothing until its page has arrived.
 * @param {Heat} heat
 * @param {number} row
 */
function textRow({ pageRows }, row) {
  const path = `text/${state.file}/${Math.floor(row / pageRows)}`;
  if (!pages.has(path)) {
    pages.set(path, null);
    redrawAfter(ask(path).then((rows) => {
      pages.set(path, rows);
      pagesLoaded++;
    }));
  }
  return pages.get(path)?.[row % pageRows];
}

/** @type {Heat['marks']} */
let hottestFirst = [];
let currentRow = -1;

/** Without text, the listing has a row for each function on each line that something happened on. @param {Heat} heat */
const rowsWithoutText = (heat) => [...new Set([...heat.marks, ...heat.deopts].map((mark) => mark.row))].sort((a, b) => a - b);

/**
 * @param {Heat} heat
 * @param {number} row
 * @param {number} index among the rows that are listed
 */
function listingRow(heat, row, index) {
  const mark = heat.marks.find((other) => other.row === row);
  const deopts = heat.deopts.filter((deopt) => deopt.row === row);
  const text = heat.rowCount ? textRow(heat, row) : undefined;
  const spot = mark ?? deopts[0];
  const line = text?.line ?? spot?.line;
  const code = el('code', {}, heat.rowCount ? '  '.repeat(text?.indent ?? 0) : el('span', 'comment', `in ${nameOf(spot.fn)}`));
  for (let i = 0; text && i < text.tokens.length; i += 2) {
    code.append(text.tokens[i] ? el('span', text.tokens[i], text.tokens[i + 1]) : text.tokens[i + 1]);
  }
  const cell = (/** @type {number} */ part) => el('span', { className: 'numeric', title: part ? percent(part, heat.weight) : '' }, part && weight(part, heat.weight));
  const element = el(
    'div',
    { className: 'code', ariaCurrent: String(row === currentRow), onclick: () => spot && getSelection()?.isCollapsed && select(spot, index) },
    el('span', 'gutter', cell(mark?.total ?? 0), cell(mark?.self ?? 0), el('span', 'number', text?.continues ? '↳' : line && String(line))),
    code,
    deopts.length && el('span', 'reasons', ...deopts.map(deoptLabel)),
  );
  const strength = mark?.self ? 6 + 30 * Math.sqrt(mark.self / hottestFirst[0].self) : 0;
  element.style.setProperty('--heat', `${strength}%`);
  return element;
}

const listing = new VirtualList(20, 'top');

/** @typedef {{fn: number, line: number, column: number}} Spot */

/** @param {Spot} spot */
const placeAt = ({ fn, line, column }) => ({ fn, line, column, ...keep('file') });

/**
 * @param {Spot} spot
 * @param {number} index
 */
function select(spot, index) {
  listing.reveal(index);
  navigate(placeAt(spot), 'select');
}

/** @param {Spot} spot */
const jumpTo = (spot) => navigate({ ...placeAt(spot), top: landing }, 'select');

/** @param {number} step */
function stepHeat(step) {
  const marks = hottestFirst.filter((mark) => mark.self);
  const at = marks.findIndex((mark) => mark.row === currentRow);
  if (marks.length) jumpTo(marks[at < 0 ? 0 : (at + step + marks.length) % marks.length]);
}

/**
 * Returns the row of the position that the state names; or else the function's hottest or first, or the file's hottest.
 * @param {Heat} heat
 * @returns {{row: number} & Partial<Spot> | undefined}
 */
function target(heat) {
  const onLine = [...hottestFirst, ...heat.deopts].filter((spot) => spot.line === state.line);
  const atColumn = heat.rowCount ? onLine.filter((spot) => spot.column <= state.column).sort((a, b) => b.column - a.column)[0] : undefined;
  if (!state.fn) return atColumn ?? onLine[0] ?? hottestFirst[0];
  const isOwn = (/** @type {Spot} */ spot) => spot.fn === state.fn;
  return atColumn ?? onLine.find(isOwn) ?? (onLine.length === 1 ? onLine[0] : hottestFirst.find(isOwn)) ?? { row: heat.starts[state.fn] ?? -1 };
}

const path = el('span', 'path');
const notice = el('p', 'notice');
const minimap = el('div', { className: 'minimap', ariaHidden: 'true' });
const empty = el('div', 'overlay');
const heatChanged = changeDetector();

/** @param {Heat} heat */
function showHeat(heat) {
  hottestFirst = heat.marks.toSorted((a, b) => b.self - a.self || b.total - a.total);
  path.title = profile.files[state.file].path;
  fill(path, el('bdi', {}, path.title));
  notice.textContent = exported
    ? 'This page holds no text for the file, so only its sampled lines are listed. jsprof convert adds the text of a recording with --with-sources.'
    : 'The profile holds no text for this file, so only its sampled lines are listed. Recordings made with jsprof record keep the text.';
  const spots = heat.rowCount ? hottestFirst.slice(0, 200).filter((mark) => mark.self) : [];
  fill(minimap, ...spots.map((mark) =>
    styled(el('i', { onclick: () => jumpTo(mark) }), { top: `${(100 * mark.row) / heat.rowCount}%`, opacity: String(0.25 + Math.sqrt(mark.self / spots[0].self)) })));
}

/** @param {Heat} heat */
function renderListing(heat) {
  if (heatChanged(heat)) showHeat(heat);
  const sparse = heat.rowCount ? undefined : rowsWithoutText(heat);
  minimap.hidden = heat.rowCount <= listing.pageRows;
  const spot = target(heat);
  currentRow = spot?.row ?? -1;
  // The line outlasts the function's drawer.
  if (state.fn && !state.line && spot?.line && heatFeed.fresh) update({ line: spot.line, column: spot.column });
  const build = (/** @type {number} */ index) => listingRow(heat, sparse?.[index] ?? index, index);
  listing.render(sparse?.length ?? heat.rowCount, sparse?.indexOf(currentRow) ?? currentRow, build, [heat, pagesLoaded, currentRow]);
}

listing.element.classList.add('listing');

const steps = [el('span', {}, 'Hot lines'), iconButton('←', 'Hotter line', 'Shift-N', () => stepHeat(-1)), iconButton('→', 'Next hottest line', 'N', () => stepHeat(1))];
const stage = el('div', 'stage', listing.element, minimap);
const toolbar = el('div', 'toolbar', el('span', 'gutter', el('span', 'numeric', terms.total), el('span', 'numeric', terms.self), el('span', 'number')), path, ...steps);
const pane = el('div', 'pane', toolbar, notice, stage, empty);

/** @param {Files['rows']} rows */
function chooseFile(rows) {
  if (matches() && !state.fn && !state.line) {
    const functions = functionFeed.get('functions');
    if (!functions || !functionFeed.fresh) return;
    const fn = bestMatch(functions.rows.filter((row) => fileOf(row.fn).script && (!state.file || profile.functions.file[row.fn] === state.file)));
    if (fn) update({ fn });
  }
  if (profile.files[state.file]?.script) return;
  const file = state.fn ? profile.functions.file[state.fn] : rows[0]?.file;
  if (profile.files[file]?.script) update({ file });
}

/** @param {Files['rows']} rows */
function whyEmpty(rows) {
  if (rows.length) return state.fn && emptyState(`${nameOf(state.fn)} has no source`, 'It lies in no script. Its callers are listed below.');
  if (!total) return noSamples();
  return isSelecting() ? emptyState('No script ran in the selection') : emptyState('This profile names no script', 'Its frames are native code, or bare names.');
}

const searchChanged = changeDetector();
let filesWithMatches = new Set();

export const source = {
  element: el('section', 'view split source', files.element, pane),
  focus: () => listing.element.focus(),
  keys: { n: (/** @type {KeyboardEvent} */ event) => stepHeat(event.shiftKey ? -1 : 1) },
  render() {
    const answer = fileFeed.get('files');
    if (!answer) return;
    total = answer.weight;
    chooseFile(answer.rows);
    if (searchChanged(state.search)) filesWithMatches = new Set(profile.functions.file.filter((_, fn) => matches()?.[fn]));
    files.element.hidden = !answer.rows.length;
    files.render(answer.rows, (row) => filesWithMatches.has(row.file) || holdsSearch(profile.files[row.file].path), (row) => row.file === state.file, noSamples);
    const heat = profile.files[state.file]?.script ? heatFeed.get(`heat/${state.file}`) : null;
    toolbar.hidden = stage.hidden = heat === null;
    notice.hidden = !heat || heat.rowCount > 0;
    fill(empty, heat === null && (exported && state.file ? emptyState('This page holds the hottest files only') : whyEmpty(answer.rows)));
    if (heat) renderListing(heat);
  },
};

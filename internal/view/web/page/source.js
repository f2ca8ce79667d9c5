// The text that ran, with each line's heat and its deoptimizations.
import { ask, exported, Feed } from './api.js';
import { packageTint } from './colors.js';
import { el, fill, styled } from './dom.js';
import { amount, deoptLabel, emptyState, noSamples, swatch } from './parts.js';
import { baseName, nameOf, profile, shortPath, weight } from './profile.js';
import { Table, VirtualList } from './rows.js';
import { changeDetector, navigate, redrawAfter, state, update } from './state.js';
import { percent } from './units.js';

/** @import { Files, Heat, SourceRow } from './answers.js' */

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
  [
    { title: 'File', width: '1fr', key: (row) => baseName(profile.files[row.file].path), cell: fileLabel },
    { title: 'Self', width: '124px', numeric: true, initial: true, key: (row) => row.self, cell: (row) => amount(row.self, total) },
  ],
  (row) => navigate({ file: row.file, line: 0, fn: 0 }),
  () => listing.element.focus(),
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
let revealing = false;

/** Without text, the listing has a row for each line that something happened on. @param {Heat} heat */
const rowsWithoutText = (heat) => [...new Set([...heat.marks, ...heat.deopts].map((mark) => mark.row))].sort((a, b) => a - b);

/**
 * @param {Heat} heat
 * @param {number} row
 */
function listingRow(heat, row) {
  const mark = heat.marks.find((other) => other.row === row);
  const deopts = heat.deopts.filter((deopt) => deopt.row === row);
  const text = heat.rowCount ? textRow(heat, row) : undefined;
  const fn = mark?.fn ?? deopts[0]?.fn;
  const line = text?.line ?? mark?.line ?? deopts[0]?.line;
  const code = el('code', {}, !heat.rowCount && el('span', 'comment', `in ${nameOf(fn)}`));
  for (let i = 0; text && i < text.tokens.length; i += 2) {
    code.append(text.tokens[i] ? el('span', text.tokens[i], text.tokens[i + 1]) : text.tokens[i + 1]);
  }
  const cell = (/** @type {number} */ part) => el('span', { className: 'numeric', title: part ? percent(part, heat.weight) : '' }, part && weight(part));
  const element = el(
    'div',
    { className: 'code', ariaCurrent: String(row === currentRow), onclick: () => fn && getSelection()?.isCollapsed && jumpTo({ fn, line, row }) },
    el('span', 'gutter', cell(mark?.total ?? 0), cell(mark?.self ?? 0), el('span', 'number', text?.continues ? '↳' : line && String(line))),
    code,
    ...deopts.map(deoptLabel),
  );
  const strength = mark?.self ? 6 + 30 * Math.sqrt(mark.self / hottestFirst[0].self) : 0;
  element.style.setProperty('--heat', `${strength}%`);
  return element;
}

const listing = new VirtualList(20);
const targetChanged = changeDetector();

/** @param {{fn: number, line: number, row: number}} mark */
function jumpTo({ fn, line, row }) {
  currentRow = row;
  update({ fn, line });
  targetChanged(state.file, line, fn);
  revealing = true;
}

/** @param {number} step */
function stepHeat(step) {
  const marks = hottestFirst.filter((mark) => mark.self);
  const at = marks.findIndex((mark) => mark.row === currentRow);
  if (marks.length) jumpTo(marks[at < 0 ? 0 : (at + step + marks.length) % marks.length]);
}

/** @param {Heat} heat */
function targetRow(heat) {
  const onLine = [...hottestFirst, ...heat.deopts].filter((mark) => mark.line === state.line);
  const inFunction = hottestFirst.find((mark) => mark.fn === state.fn);
  return (onLine.find((mark) => mark.fn === state.fn) ?? onLine[0] ?? inFunction)?.row ?? heat.starts[state.fn] ?? hottestFirst[0]?.row ?? -1;
}

const path = el('span', 'path');
const notice = el('p', 'notice');
const minimap = el('div', { className: 'minimap', ariaHidden: 'true' });
const empty = el('div', 'overlay');
const heatChanged = changeDetector();

/** @param {Heat} heat */
function showHeat(heat) {
  hottestFirst = heat.marks.toSorted((a, b) => b.self - a.self || b.total - a.total);
  path.textContent = path.title = profile.files[state.file].path;
  notice.hidden = heat.rowCount > 0;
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
  listing.setLength(sparse?.length ?? heat.rowCount);
  minimap.hidden = heat.rowCount <= listing.pageRows;
  const moved = targetChanged(state.file, state.line, state.fn);
  if (moved) currentRow = targetRow(heat);
  if (moved || revealing) listing.reveal(sparse?.indexOf(currentRow) ?? currentRow, Math.floor(listing.pageRows / (moved ? 2.1 : 6)));
  revealing = false;
  listing.render((index) => listingRow(heat, sparse?.[index] ?? index), [heat, pagesLoaded, currentRow]);
}

listing.element.classList.add('listing');
listing.element.onkeydown = (/** @type {KeyboardEvent} */ event) => {
  if (event.key.toLowerCase() === 'n' && !event.ctrlKey && !event.metaKey) stepHeat(event.shiftKey ? -1 : 1);
};

const steps = [
  el('span', {}, 'Hot lines'),
  el('button', { className: 'icon', ariaLabel: 'Hotter line', title: 'Hotter (Shift-N)', onclick: () => stepHeat(-1) }, '←'),
  el('button', { className: 'icon', ariaLabel: 'Next hottest line', title: 'Next hottest (N)', onclick: () => stepHeat(1) }, '→'),
];
const pane = el(
  'div',
  'pane',
  el('div', 'toolbar', el('span', 'gutter', el('span', 'numeric', 'Total'), el('span', 'numeric', 'Self'), el('span', 'number')), path, ...steps),
  notice,
  el('div', 'stage', listing.element, minimap),
);

export const source = {
  element: el('section', 'view split source', files.element, pane, empty),
  focus: () => listing.element.focus(),
  render() {
    const answer = fileFeed.get('files');
    if (!answer) return;
    total = answer.weight;
    if (!profile.files[state.file]?.script && answer.rows.length) update({ file: answer.rows[0].file, line: 0 });
    files.element.hidden = pane.hidden = !answer.rows.length;
    fill(empty, pane.hidden && (total ? emptyState('This profile names no script', 'Its frames are native code, or bare names.') : noSamples()));
    if (pane.hidden) return;
    const search = state.search.toLowerCase();
    files.render(answer.rows, (row) => profile.files[row.file].path.toLowerCase().includes(search), (row) => row.file === state.file, noSamples);
    const heat = heatFeed.get(`heat/${state.file}`);
    if (heat) renderListing(heat);
  },
};

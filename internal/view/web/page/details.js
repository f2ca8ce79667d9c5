// The drawer below a view, about the selected function.
import { exported, Feed, selection } from './api.js';
import { solid, tierTints } from './colors.js';
import { el, fill, iconButton, surface } from './dom.js';
import { eventKind } from './kinds.js';
import { closeFunction, openFunction, openSource } from './links.js';
import { amount, deoptLabel, functionLabel, keyed, lineLabel, linkRow, tierParts } from './parts.js';
import { baseName, countsCalls, fileOf, fullPlaceOf, kindOf, nameOf, placeOf, profile, share, terms, weight } from './profile.js';
import { changeDetector, state, update } from './state.js';
import { isDark } from './theme.js';
import { count, percent } from './units.js';

/** @import { Details, History, List, Row } from './answers.js' */
/** @import { Child } from './dom.js' */

/** @type {Feed<Details>} */
const feed = new Feed();
const changed = changeDetector();
const functionChanged = changeDetector();
const history = el('canvas', { role: 'img', ariaLabel: 'Tiers over time' });

export const element = el('section', { className: 'details', ariaLabel: 'Selected function' });
const lists = () => [...element.querySelectorAll('.scrolls')];

/**
 * @template T
 * @param {string} title
 * @param {string[]} headings of the figures
 * @param {List<T>} list
 * @param {(row: T) => HTMLElement} build
 * @param {Child[]} [others] rows of which the first two go above the list, so that both are in sight
 */
function column(title, headings, list, build, others = []) {
  const hidden = list.count - list.rows.length;
  const more = exported ? el('p', 'none', `and ${count(hidden)} more`) : el('button', { className: 'more', onclick: () => update({ all: 1 }) }, `Show ${count(hidden)} more`);
  const element = el(
    'div',
    { className: 'column', ariaLabel: title, role: 'group' },
    el('div', 'row head', el('h2', {}, title), ...headings.map((heading) => el('span', 'numeric', heading))),
    el('div', 'scrolls', ...others.slice(0, 2), ...list.rows.map(build), hidden && more, ...others.slice(2), !list.count && !others.length && el('p', 'none', 'None')),
  );
  element.style.setProperty('--columns', ['1fr', ...headings.map((heading) => (heading === 'Calls' ? '64px' : 'var(--amount)'))].join(' '));
  return element;
}

/** @param {History} tiers */
function drawHistory({ from, to, heights, deopts }) {
  const [width, height] = [history.parentElement?.clientWidth ?? 0, 24];
  const context = surface(history, width, height);
  /** @type {number[]} */
  const tops = [];
  heights.forEach((series, tier) => {
    context.fillStyle = solid(tierTints[tier]);
    const edge = (/** @type {number} */ i) => Math.round((i * width) / series.length);
    series.forEach((share, i) => {
      const size = (share / 100) * (height - 6);
      tops[i] = (tops[i] ?? height) - size;
      context.fillRect(edge(i), tops[i], edge(i + 1) - edge(i), size);
    });
  });
  context.fillStyle = solid(eventKind({ kind: 'deopt' }).tint);
  for (const time of deopts) context.fill(new Path2D(`M${((time - from) / (to - from)) * width - 3.5} 1h7l-3.5 7z`));
}

/**
 * @param {History} history
 * @param {number} total
 */
function tierStrip({ tiers, inlined, osr }, total) {
  const keys = tierParts(tiers).filter((part) => part.weight).map((part) => keyed(part.tint, `${part.name} ${percent(part.weight, total)}`));
  const notes = [inlined && `${percent(inlined, total)} inlined`, osr && `${percent(osr, total)} entered in mid-loop`];
  const legend = el('div', 'legend', ...keys, ...notes.map((note) => note && el('span', 'share', note)));
  return (profile.timed || keys.length) && el('div', 'strip', profile.timed && el('span', 'share', 'Over time'), profile.timed && el('div', 'history', history), legend);
}

/** @param {Details} details */
function columns(details) {
  const total = (/** @type {Row} */ row) => amount(row.total, details.total, details.weight);
  const headings = [...(profile.traced ? ['Calls'] : []), ...(countsCalls ? [] : [terms.total])];
  const neighbour = (/** @type {Row} */ row) =>
    linkRow(() => openFunction(row.fn), functionLabel(row.fn, undefined, baseName), profile.traced && el('span', 'numeric', count(row.calls)), !countsCalls && total(row));
  const deopts = details.deopts.map((deopt) => {
    const place = [deopt.fn !== state.fn && nameOf(deopt.fn), deopt.line, deopt.column].filter(Boolean).join(':');
    return linkRow(() => openSource(deopt), el('span', 'share', place), deoptLabel(deopt));
  });
  return el(
    'div',
    'columns',
    column('Called by', headings, details.callers, neighbour),
    column('Calls', headings, details.callees, neighbour),
    (details.lines.count || deopts.length) && column('Lines', [terms.total], details.lines, (row) => linkRow(() => openSource(row), lineLabel(row, true), total(row)), deopts),
  );
}

/** @param {Details | null} details */
function heading(details) {
  const { fn } = state;
  const figure = (/** @type {string} */ name, /** @type {number} */ part, whole = details?.weight ?? 0) =>
    el('span', 'figure', el('span', 'share', name), el('b', {}, weight(part, whole)), el('span', 'share', share(part, whole)));
  const place = fileOf(fn).script
    ? el('button', { className: 'link', title: `Show the source of ${fullPlaceOf(fn)}`, onclick: () => openSource({ fn }) }, placeOf(fn))
    : el('span', 'place', placeOf(fn) || kindOf(fn));
  return el(
    'header',
    {},
    el('strong', { title: nameOf(fn) }, nameOf(fn)),
    place,
    details && figure(terms.self, details.self),
    details && figure(terms.total, details.total),
    details && profile.traced && !countsCalls && el('span', 'figure', el('span', 'share', 'Calls'), el('b', {}, count(details.calls))),
    state.view !== 'functions' && iconButton('✕', 'Close', 'Esc', closeFunction),
  );
}

/**
 * Runs before the view is drawn, since the drawer takes from its height.
 * @param {boolean} wanted
 */
export function render(wanted) {
  element.hidden = !wanted || !state.fn;
  const details = element.hidden ? undefined : feed.get(`function/${state.fn}`, { ...selection(), all: state.all });
  if (details === undefined || !changed(details, state.fn, state.view, element.clientWidth, isDark())) return;
  const scrolled = functionChanged(state.fn) ? [] : lists().map((list) => list.scrollTop);
  const absent = el('p', 'none', `This page holds ${details ? 'lines and tiers' : 'details'} of the hottest functions only. Open the recording with jsprof view to see all.`);
  fill(element, heading(details), details?.history ? tierStrip(details.history, details.total) : absent, details && columns(details));
  lists().forEach((list, i) => (list.scrollTop = scrolled[i] ?? 0));
  if (details?.history && history.isConnected) drawHistory(details.history);
}

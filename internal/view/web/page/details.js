// The drawer below a view, about the selected function.
import { Feed } from './api.js';
import { isDark, solid, tierTints } from './colors.js';
import { el, fill, surface } from './dom.js';
import { eventKind } from './kinds.js';
import { amount, deoptLabel, functionLabel, keyed, lineLabel, linkRow, openSource, tierParts } from './parts.js';
import { baseName, fileOf, fullPlaceOf, kindOf, nameOf, placeOf, profile, weight } from './profile.js';
import { changeDetector, navigate, state, update } from './state.js';
import { count, percent } from './units.js';

/** @import { Details, Row } from './answers.js' */
/** @import { Child } from './dom.js' */

/** @type {Feed<Details>} */
const feed = new Feed();
const changed = changeDetector();
const history = el('canvas', { role: 'img', ariaLabel: 'Tiers over time' });

export const element = el('section', { className: 'details', ariaLabel: 'Selected function' });

/**
 * @param {string} title
 * @param {Child[]} rows
 */
const column = (title, rows) => el('div', { className: 'column', ariaLabel: title, role: 'group' }, el('h2', {}, title), el('div', 'scrolls', ...rows, !rows.length && el('p', 'none', 'None')));

/** @param {Details['history']} tiers */
function drawHistory({ from, to, heights, deopts }) {
  const [width, height] = [history.parentElement?.clientWidth ?? 0, 56];
  const context = surface(history, width, height);
  /** @type {number[]} */
  const tops = [];
  heights.forEach((series, tier) => {
    context.fillStyle = solid(tierTints[tier]);
    const edge = (/** @type {number} */ i) => Math.round((i * width) / series.length);
    series.forEach((share, i) => {
      const size = (share / 100) * (height - 10);
      tops[i] = (tops[i] ?? height) - size;
      context.fillRect(edge(i), tops[i], edge(i + 1) - edge(i), size);
    });
  });
  context.fillStyle = solid(eventKind({ kind: 'deopt' }).tint);
  for (const time of deopts) context.fill(new Path2D(`M${((time - from) / (to - from)) * width - 3.5} 1h7l-3.5 7z`));
}

/** @param {Details} details */
function tierColumn({ history: { tiers, inlined, osr }, total }) {
  const keys = tierParts(tiers).filter((part) => part.weight).map((part) => keyed(part.tint, `${part.name} ${percent(part.weight, total)}`));
  const notes = [inlined && `${percent(inlined, total)} inlined`, osr && `${percent(osr, total)} entered in mid-loop`];
  const legend = el('div', 'legend', ...keys, ...notes.map((note) => note && el('span', 'share', note)));
  if (!profile.timed && !keys.length) return false;
  return column(!profile.timed ? 'Tiers' : keys.length ? 'Tiers over time' : 'Over time', [profile.timed && el('div', 'history', history), legend]);
}

/** @param {Details} details */
function columns(details) {
  const calls = (/** @type {Row} */ row) => linkRow(() => navigate({ fn: row.fn }), functionLabel(row.fn, undefined, baseName), amount(row.total, details.total));
  const deopts = details.deopts.map((deopt) => linkRow(() => openSource(deopt.fn, deopt.line), el('span', 'share', deopt.fn === state.fn ? String(deopt.line) : nameOf(deopt.fn)), deoptLabel(deopt)));
  const lines = details.lines.map((row) => linkRow(() => openSource(row.fn, row.line), lineLabel(row, true), amount(row.total, details.total)));
  return [
    tierColumn(details),
    column('Called by', details.callers.map(calls)),
    column('Calls', details.callees.map(calls)),
    lines.length && column('Lines', lines),
    deopts.length && column('Deoptimized', deopts),
  ];
}

/** @param {Details | null} details */
function heading(details) {
  const { fn } = state;
  const figure = (/** @type {string} */ name, /** @type {number} */ part) =>
    el('span', 'figure', el('span', 'share', name), el('b', {}, weight(part)), el('span', 'share', percent(part, details?.weight ?? 0)));
  const place = fileOf(fn).script
    ? el('button', { className: 'link', title: `Show the source of ${fullPlaceOf(fn)}`, onclick: () => openSource(fn, 0) }, placeOf(fn))
    : el('span', 'place', placeOf(fn) || kindOf(fn));
  return el(
    'header',
    {},
    el('strong', { title: nameOf(fn) }, nameOf(fn)),
    place,
    details && figure('Self', details.self),
    details && figure('Total', details.total),
    details && profile.traced && el('span', 'figure', el('span', 'share', 'Calls'), el('b', {}, count(details.calls))),
    state.view !== 'functions' && el('button', { className: 'icon', ariaLabel: 'Close', title: 'Close (Esc)', onclick: () => update({ fn: 0 }) }, '✕'),
  );
}

/** Runs before the view is drawn, since the drawer takes from its height. */
export function render() {
  element.hidden = !state.fn || !['flame', 'functions', 'source'].includes(state.view);
  const details = element.hidden ? undefined : feed.get(`function/${state.fn}`);
  if (details === undefined || !changed(details, state.fn, state.view, element.clientWidth, isDark())) return;
  const absent = el('p', 'none', 'This page holds details of the hottest functions only. Open the recording with jsprof view to see all.');
  fill(element, heading(details), details ? el('div', 'columns', ...columns(details)) : absent);
  if (details && history.isConnected) drawHistory(details.history);
}

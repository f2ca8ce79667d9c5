// The table of functions, beside the callers and callees of the selected one.
import { Feed, selection } from './api.js';
import { boxTint, describeBox, describeCaller } from './boxes.js';
import { el } from './dom.js';
import { currentCursor, cursorChange, Flame } from './flame.js';
import { openFunction, openSource } from './links.js';
import { amount, noSamples, rowLabel, stackedBar, tierParts } from './parts.js';
import { countsCalls, nameOf, profile, terms } from './profile.js';
import { Table } from './rows.js';
import { bestMatch, isFound } from './search.js';
import { navigate, state, update } from './state.js';
import { count } from './units.js';

/** @import { Functions, Layout, Row } from './answers.js' */
/** @import { Column } from './rows.js' */

/** @type {Feed<Functions>} */
const feed = new Feed();
let total = 0;

/** @type {Column<Row>[]} */
const columns = [
  { title: terms.self, width: '128px', numeric: true, initial: true, key: (row) => row.self, cell: (row) => amount(row.self, total) },
  { title: terms.total, width: '128px', numeric: true, key: (row) => row.total, cell: (row) => amount(row.total, total) },
  { title: 'Function', width: '1fr', key: (row) => nameOf(row.fn), cell: (row) => rowLabel(row, total) },
  profile.traced && !countsCalls
    ? { title: 'Calls', width: '100px', numeric: true, key: (row) => row.calls, cell: (row) => count(row.calls) }
    : { title: profile.tiered ? 'Tiers' : '', width: profile.tiered ? '56px' : '0', cell: (row) => stackedBar(tierParts(row.tiers), total) },
];

const table = new Table(columns, 'top', { select: ({ fn }) => navigate({ fn, half: '' }, 'select'), open: openSource });

/**
 * @param {'callers' | 'callees'} side
 * @param {string} title
 */
function half(side, title) {
  /** @type {Feed<Layout>} */
  const layouts = new Feed();
  const upward = side === 'callers';
  const flame = new Flame(title, side, { upward, ignoresSearch: true, tint: boxTint, describe: upward ? describeCaller(terms.total) : describeBox }, {
    select: (_, cursor) => navigate({ half: side, ...cursorChange(cursor) }, 'select'),
    zoom: (left, right, gesture) => navigate({ half: side, left, right }, gesture),
    open: (layout, box) => (layout.fn[box] > 0 ? openFunction(layout.fn[box]) : navigate({ half: '' })),
  });
  const absent = el('p', 'none', 'This page holds this graph for the hottest functions only.');
  return {
    element: el('div', `half ${side}`, el('h2', {}, title), el('div', 'stage', flame.element, absent)),
    render() {
      const sight = state.half === side ? { left: state.left, right: state.right, cursor: currentCursor() } : { left: 0, right: 1 };
      const layout = layouts.get(`${side}/${state.fn}`, { ...selection(), left: sight.left, right: sight.right, rows: flame.rowsWanted() });
      flame.element.hidden = layout === null;
      absent.hidden = layout !== null;
      if (layout) flame.render(layout, sight);
    },
  };
}

const halves = [half('callers', 'Callers'), half('callees', 'Callees')];
const sandwich = el('div', 'sandwich', ...halves.map((part) => part.element));

export const functions = {
  element: el('section', 'view split', table.element, sandwich),
  focus: () => table.focus(),
  render() {
    const answer = feed.get('functions');
    if (!answer) return;
    total = answer.weight;
    const fn = state.fn || bestMatch(answer.rows);
    if (fn !== state.fn) update({ fn });
    sandwich.hidden = !state.fn || !answer.rows.length;
    table.render(answer.rows, isFound, (row) => row.fn === state.fn, noSamples);
    if (!sandwich.hidden) for (const part of halves) part.render();
  },
};

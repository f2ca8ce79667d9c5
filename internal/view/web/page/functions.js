// The table of functions, beside the callers and callees of the selected one.
import { exported, Feed, selection } from './api.js';
import { boxTint, describeBox } from './boxes.js';
import { el } from './dom.js';
import { Flame } from './flame.js';
import { amount, noSamples, openSource, rowLabel, stackedBar, tierParts } from './parts.js';
import { fileOf, matches, nameOf, profile } from './profile.js';
import { Table } from './rows.js';
import { changeDetector, navigate, redraw, state, update } from './state.js';
import { count } from './units.js';

/** @import { Functions, Layout, Row } from './answers.js' */
/** @import { Column } from './rows.js' */

/** @type {Feed<Functions>} */
const feed = new Feed();
let total = 0;

/** @type {Column<Row>[]} */
const columns = [
  { title: 'Self', width: '140px', numeric: true, initial: true, key: (row) => row.self, cell: (row) => amount(row.self, total) },
  { title: 'Total', width: '140px', numeric: true, key: (row) => row.total, cell: (row) => amount(row.total, total) },
  { title: 'Function', width: '1fr', key: (row) => nameOf(row.fn), cell: (row) => rowLabel(row, total) },
  profile.traced
    ? { title: 'Calls', width: '100px', numeric: true, key: (row) => row.calls, cell: (row) => count(row.calls) }
    : { title: profile.tiered ? 'Tiers' : '', width: profile.tiered ? '56px' : '0', cell: (row) => stackedBar(tierParts(row.tiers)) },
];

const table = new Table(columns, (row) => update({ fn: row.fn }), (row) => openSource(row.fn, 0));

/**
 * @param {'callers' | 'callees'} side
 * @param {string} title
 */
function half(side, title) {
  /** @type {Feed<Layout>} */
  const layouts = new Feed();
  const subjectChanged = changeDetector();
  let zoom = { left: 0, right: 1 };
  const flame = new Flame(title, {
    upward: side === 'callers',
    ignoresSearch: true,
    tint: boxTint,
    describe: describeBox,
    onSelect: redraw,
    onOpen: (fn) => navigate({ fn }),
    onZoom(left, right) {
      zoom = { left, right };
      redraw();
    },
  });
  return {
    element: el('div', `half ${side}`, el('h2', {}, title), el('div', 'stage', flame.element)),
    render() {
      if (subjectChanged(state.fn, state.from, state.to, state.threads)) zoom = { left: 0, right: 1 };
      const layout = layouts.get(`${side}/${state.fn}`, { ...selection(), ...zoom, rows: flame.rowsWanted });
      flame.element.hidden = exported && layout === null;
      if (layout) flame.render(layout, zoom.left, zoom.right);
    },
  };
}

const halves = [half('callers', 'Callers'), half('callees', 'Callees')];
const sandwich = el('div', 'sandwich', ...halves.map((part) => part.element));

const searchChanged = changeDetector();
const isFound = (/** @type {{fn: number}} */ { fn }) => matches(state.search)[fn];

/** Prefers the hottest function in a script to a label, which has no callers to show. @param {Row[]} rows */
function selectFirst(rows) {
  const first = rows.find((row) => isFound(row) && fileOf(row.fn).script) ?? rows.find(isFound);
  if (first?.fn) update({ fn: first.fn });
}

export const functions = {
  element: el('section', 'view split', table.element, sandwich),
  focus: () => table.focus(),
  render() {
    const answer = feed.get('functions');
    if (!answer) return;
    total = answer.weight;
    if ((searchChanged(state.search) && !isFound(state)) || !state.fn) selectFirst(answer.rows);
    sandwich.hidden = !state.fn || !answer.rows.length;
    table.render(answer.rows, isFound, (row) => row.fn === state.fn, noSamples);
    if (!sandwich.hidden) for (const part of halves) part.render();
  },
};

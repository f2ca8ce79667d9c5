// Two profiles: a differential flame graph above the functions that changed.
import { Feed } from './api.js';
import { boxTitle, figures } from './boxes.js';
import { changeTint, grey } from './colors.js';
import { el, fill } from './dom.js';
import { Flame } from './flame.js';
import { choice, emptyState, functionLabel, keyed } from './parts.js';
import { matches, nameOf, profile, weight } from './profile.js';
import { Table } from './rows.js';
import { changeDetector, navigate, state, update } from './state.js';
import { percent } from './units.js';

/** @import { Change, Changes, Layout } from './answers.js' */

/**
 * @param {Layout} layout
 * @param {number} box
 */
function sides(layout, box) {
  const [before, after] = state.side === 'before' ? [layout.size, layout.other] : [layout.other, layout.size];
  return { before: before[box], after: after[box] };
}

/** @typedef {{before: number, after: number}} Pair */

/** @param {Pair} pair */
const difference = ({ before, after }) => (after === before ? '0' : `${after > before ? '+' : '−'}${weight(Math.abs(after - before))}`);

/** @param {Pair} pair */
function ratio({ before, after }) {
  if (!before || !after) return before ? 'gone' : after ? 'new' : '';
  return after === before ? '' : `${after > before ? '+' : '−'}${percent(Math.abs(after - before), before)}`;
}

const flame = new Flame('Differential flame graph', {
  tint(layout, box) {
    const { before, after } = sides(layout, box);
    return changeTint((after - before) / Math.max(after, before));
  },
  describe(layout, box) {
    const pair = sides(layout, box);
    return [...boxTitle(layout.fn[box]), figures(['Before', weight(pair.before)], ['After', weight(pair.after)], ['Change', difference(pair), ratio(pair)])];
  },
  onSelect: (fn) => update({ fn }),
  onZoom: (left, right) => update({ left, right }),
});

/** @param {Change} row */
const direction = (row) => (row.significant ? (row.after > row.before ? 'worse' : 'better') : 'share');

const table = new Table(
  [
    { title: 'Self before', width: '96px', numeric: true, key: (row) => row.before, cell: (row) => weight(row.before) },
    { title: 'Self after', width: '96px', numeric: true, key: (row) => row.after, cell: (row) => weight(row.after) },
    { title: 'Change', width: '96px', numeric: true, key: (row) => row.after - row.before, cell: (row) => el('span', direction(row), difference(row)) },
    { title: '', width: '64px', numeric: true, cell: (row) => el('span', direction(row), ratio(row)) },
    { title: 'Verdict', width: '110px', key: (row) => String(!row.significant), cell: (row) => el('span', direction(row), row.significant ? 'significant' : row.undecided ? 'undecided' : 'within noise') },
    { title: 'Function', width: '1fr', key: (row) => nameOf(row.fn), cell: (row) => functionLabel(row.fn) },
  ],
  (/** @type {Change} */ row) => update({ fn: row.fn }),
  (row) => row.after && navigate({ view: 'functions' }),
);

const widths = choice('side', 'Widths', [['before', 'Before'], ['after', 'After']]);
const status = el('span', 'status');
const notice = el('p', 'notice');
const reset = el('button', { className: 'chip', onclick: () => update({ left: 0, right: 1 }) }, 'Reset zoom');
const keys = el('div', 'legend', keyed(changeTint(1), 'More than before'), keyed(grey, 'The same'), keyed(changeTint(-1), 'Less than before'));

/** @type {Feed<Layout>} */
const layouts = new Feed();
/** @type {Feed<Changes>} */
const changes = new Feed();
const changed = changeDetector();

export const compare = {
  element: el('section', 'view compare', el('div', 'toolbar', el('span', 'caption', 'Widths'), widths.element, keys, status, reset), el('div', 'stage', flame.element), notice, table.element),
  focus: () => flame.element.focus(),
  render() {
    widths.render(state.side);
    reset.hidden = state.right - state.left === 1;
    const layout = layouts.get(state.side === 'before' ? 'diff/before' : 'diff/after', { left: state.left, right: state.right, rows: flame.rowsWanted });
    if (layout) flame.render(layout, state.left, state.right);
    const answer = changes.get('changes', {});
    if (!answer) return;
    notice.hidden = !answer.notes.length;
    notice.textContent = answer.notes.join(' ');
    if (changed(answer)) fill(status, `${profile.before} `, el('b', {}, weight(answer.before)), ` → ${profile.name} `, el('b', {}, weight(answer.after)), ` (${ratio(answer) || 'the same'})`);
    table.render(answer.rows, (row) => matches(state.search)[row.fn], (row) => row.fn === state.fn, () => emptyState('Neither profile has samples'));
  },
};

// Two profiles: a differential flame graph above the functions that changed.
import { Feed } from './api.js';
import { boxTitle, figures } from './boxes.js';
import { backdrop, changeTint } from './colors.js';
import { el, fill, styled } from './dom.js';
import { Explorer, graphControls } from './explorer.js';
import { openFunction } from './links.js';
import { choice, emptyState, functionLabel } from './parts.js';
import { nameOf, profile, weight } from './profile.js';
import { Table } from './rows.js';
import { isFound } from './search.js';
import { changeDetector, navigate, state } from './state.js';
import { isDark } from './theme.js';
import { measured, percent, signed } from './units.js';

/** @import { Change, Changes, Layout } from './answers.js' */
/** @typedef {{before: number, after: number}} Pair */

let whole = 0;

/**
 * @param {Layout} layout
 * @param {number} box
 */
function sides(layout, box) {
  const [before, after] = state.side === 'before' ? [layout.size, layout.other] : [layout.other, layout.size];
  return { before: before[box], after: after[box] };
}

/** @param {Pair} pair */
const difference = ({ before, after }) => signed(after - before, (size) => weight(size, whole));

/** @param {Pair} pair */
function ratio({ before, after }) {
  if (!before || !after) return before ? 'gone' : after ? 'new' : '';
  return after === before ? '' : signed(after - before, (size) => percent(size, before));
}

/**
 * Returns the factor by which a box grew, of which noise is no part.
 * @param {Layout} layout
 * @param {number} box
 */
function growthFactor(layout, box) {
  const [{ before, after }, growth] = [sides(layout, box), layout.growth[box] ?? 0];
  if (!growth) return 1;
  return growth > 0 ? after / Math.max(0, after - growth) : Math.max(0, before + growth) / before;
}

const explorer = new Explorer('Differential flame graph', {
  tint: (layout, box) => changeTint(growthFactor(layout, box)),
  describe(layout, box) {
    const pair = sides(layout, box);
    return [
      ...boxTitle(layout, box),
      figures(
        ['Before', weight(pair.before, whole)],
        ['After', weight(pair.after, whole)],
        ['Change', difference(pair), ratio(pair)],
        ['Beyond noise', difference({ before: 0, after: layout.growth[box] ?? 0 })],
      ),
    ];
  },
});

/** @param {Change} row */
const direction = (row) => (row.significant ? (row.after > row.before ? 'worse' : 'better') : 'share');

/** @param {Change} row */
const verdict = (row) => (row.moved ? 'moved' : row.significant ? 'significant' : row.undecided ? 'undecided' : 'within noise');

/** @type {import('./rows.js').Column<Change>[]} */
const columns = [
  { title: 'Self before', width: '96px', numeric: true, key: (row) => row.before, cell: (row) => weight(row.before, whole) },
  { title: 'Self after', width: '96px', numeric: true, key: (row) => row.after, cell: (row) => weight(row.after, whole) },
  { title: 'Change', width: '96px', numeric: true, key: (row) => row.after - row.before, cell: (row) => el('span', direction(row), difference(row)) },
  { title: '', width: '88px', numeric: true, cell: (row) => el('span', direction(row), ratio(row)) },
  { title: 'Verdict', width: '110px', key: verdict, cell: (row) => el('span', direction(row), verdict(row)) },
  { title: 'Function', width: '1fr', key: (row) => nameOf(row.fn), cell: (row) => functionLabel(row.fn) },
];

const table = new Table(columns, 'list', { select: ({ fn }) => navigate({ fn }, 'select'), open: (row) => row.after && openFunction(row.fn, 'functions') });
const widths = choice('side', 'Widths', [['before', 'Before'], ['after', 'After']]);
const controls = graphControls(() => explorer);
const status = el('span', 'status');
const notice = el('p', 'notice');
const keys = el('div', 'legend keys');

const scale = { '÷4 or gone': 1 / 4, '÷2': 1 / 2, '÷1.2': 1 / 1.2, 'Within noise': 1, '×1.2': 1.2, '×2': 2, '×4 or new': 4 };

/** @param {Changes} answer */
function summarize(answer) {
  const total = (/** @type {number} */ value) => el('b', {}, measured(value, profile.unit));
  fill(status, `${profile.before} `, total(answer.before), ` → ${profile.name} `, total(answer.after), ` (${ratio(answer) || 'the same'})`);
  const drift = profile.unit === 'nanoseconds' && `Drift: unchanged functions took ${answer.drift.toFixed(2)} times as long.`;
  notice.textContent = [...answer.notes, drift].filter(Boolean).join(' ');
  fill(keys, ...Object.entries(scale).map(([name, factor]) => el('span', 'label', styled(el('i', 'swatch'), { background: backdrop(changeTint(factor), 1, isDark()) }), name)));
}

/** @type {Feed<Changes>} */
const changes = new Feed();
const changed = changeDetector();

export const compare = {
  element: el(
    'section',
    'view compare',
    el('div', 'toolbar', el('span', 'caption', 'Widths'), widths.element, controls.fold, status, explorer.finder),
    el('div', 'stage', explorer.element),
    keys,
    notice,
    table.element,
  ),
  focus: controls.focus,
  keys: { ...controls.keys, l: widths.next },
  searchKeys: controls.searchKeys,
  render() {
    widths.render();
    controls.render(true);
    const answer = changes.get('changes', {});
    whole = answer ? answer.before || answer.after : 0;
    if (answer && changed(answer, isDark())) summarize(answer);
    explorer.render(state.side === 'before' ? 'diff/before' : 'diff/after', {});
    if (answer) table.render(answer.rows, isFound, (row) => row.fn === state.fn, () => emptyState('Neither profile has samples'));
  },
};

// The page of a heap: its classes, their growth, and what holds the selected one.
import { askFirst } from './api.js';
import { el, fill, overBar, pageHeader, tile } from './dom.js';
import { bind } from './keys.js';
import { Table } from './rows.js';
import { changeDetector, navigate, onRedraw, redraw, state } from './state.js';
import { applyTheme, themeButton, toggleTheme } from './theme.js';
import { bytes, count, duration, percent, signed } from './units.js';
import { holdsSearch, renderSearchField, searchField } from './words.js';

/** @import { Heap, HeapClass } from './answers.js' */
/** @import { Column } from './rows.js' */

/** @type {Heap} */
const heap = await askFirst('heap');

const retained = (/** @type {HeapClass} */ row) => overBar(bytes(row.retained), percent(row.retained, heap.used), row.retained / heap.used);

/** @type {Column<HeapClass>[]} */
const growth = [
  { title: 'Growth', width: '84px', numeric: true, initial: true, key: (row) => row.retainedChange, cell: (row) => el('span', row.retainedChange > 0 ? 'worse' : '', signed(row.retainedChange, bytes)) },
  { title: 'Added', width: '76px', numeric: true, key: (row) => row.countChange, cell: (row) => signed(row.countChange, count) },
];

/** @type {Column<HeapClass>[]} */
const columns = [
  ...(heap.compared ? growth : []),
  { title: 'Retained', width: '130px', numeric: true, initial: !heap.compared, key: (row) => row.retained, cell: retained },
  { title: 'Self', width: '76px', numeric: true, key: (row) => row.self, cell: (row) => bytes(row.self) },
  { title: 'Count', width: '72px', numeric: true, key: (row) => row.count, cell: (row) => count(row.count) },
  { title: 'Class', width: '1fr', key: (row) => row.name, cell: (row) => el('span', { title: row.name }, row.name) },
];

const select = (/** @type {HeapClass} */ row) => navigate({ row: heap.rows.indexOf(row) + 1 }, 'select');
const table = new Table(columns, 'top', { select, open: select });
const isFound = (/** @type {HeapClass} */ row) => holdsSearch([row.name, ...row.path].join(' '));
const holders = el('section', { className: 'holders', ariaLabel: 'Retaining path' });

/** @param {HeapClass} row */
function showPath(row) {
  const which = heap.compared ? 'those that grew most' : 'most of them';
  fill(holders, el('h2', {}, row.name), el('p', 'note', row.path.length ? `The way from a root to ${which}:` : 'No path is known.'), el('ol', {}, ...row.path.map((step) => el('li', {}, step))));
}

const tiles = el(
  'div',
  'tiles',
  tile('In use', bytes(heap.used), heap.external ? `${bytes(heap.external)} outside the heap` : ''),
  heap.compared && tile('Growth', signed(heap.usedChange, bytes), '', heap.usedChange > 0),
  tile('Objects', count(heap.objects), ''),
  heap.stopped && tile('Stopped for', duration(heap.stopped), ''),
);
document.body.append(
  pageHeader(heap.name, heap.name, el('div', 'tools', searchField, themeButton)),
  el('div', 'heap', heap.verdict && el('section', 'card diagnosis', el('p', {}, heap.verdict)), tiles, ...heap.notes.map((note) => el('p', 'note', note))),
  el('main', {}, el('section', 'view split', table.element, holders)),
);

function clearSearch() {
  navigate({ search: '' });
  table.focus();
}

const inSearch = bind({ Enter: () => table.focus(), ArrowDown: () => table.focus(), Escape: clearSearch });
const elsewhere = bind({ '/': () => searchField.select(), t: toggleTheme, Escape: clearSearch });
addEventListener('keydown', (event) => (event.target === searchField ? inSearch : elsewhere)(event));
addEventListener('resize', redraw);
searchField.oninput = () => navigate({ search: searchField.value, ...(searchField.value && { row: 0 }) }, 'search');
table.focus();

const selectionChanged = changeDetector();

onRedraw(() => {
  applyTheme();
  renderSearchField();
  const selected = heap.rows[state.row - 1] ?? heap.rows.find(isFound);
  holders.hidden = !selected;
  if (selected && selectionChanged(selected)) showPath(selected);
  table.render(heap.rows, isFound, (row) => row === selected, () => el('div', 'empty', el('strong', {}, heap.compared ? 'No class changed' : 'The heap is empty')));
});

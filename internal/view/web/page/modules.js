// The tree of modules, each below the one that loaded it.
import { Feed, isSelecting } from './api.js';
import { el, styled } from './dom.js';
import { amount, emptyState } from './parts.js';
import { profile, shortPath, weight } from './profile.js';
import { Table } from './rows.js';
import { navigate, state } from './state.js';
import { holdsSearch } from './words.js';

/** @import { Module, Modules } from './answers.js' */
/** @import { Column } from './rows.js' */

/** @type {Feed<Modules>} */
const feed = new Feed();
/** @type {Modules} */
let answer = { weight: 0, rows: [] };

/** A sorted or searched list is no tree. @param {Module} row */
function label({ path, depth, estimated }) {
  const note = estimated && el('span', { className: 'place', title: 'Its loading was shared out among modules by their sizes.' }, 'estimated');
  const element = el('span', { className: 'label', title: path }, el('span', 'name', shortPath(path)), note);
  return styled(element, { paddingLeft: state.sort || state.search ? '' : `${Math.min(depth, 16) * 12}px` });
}

/** @type {Column<Module>[]} */
const columns = [
  { title: 'Module', width: '1fr', key: (row) => shortPath(row.path), cell: label },
  { title: 'Total', width: '128px', numeric: true, key: (row) => row.total, cell: (row) => amount(row.total, answer.weight) },
  { title: 'Self', width: '128px', numeric: true, key: (row) => row.self, cell: (row) => amount(row.self, answer.weight) },
  ...['Resolve', 'Read', 'Compile', 'Evaluate'].map((title, phase) => /** @type {Column<Module>} */ ({
    title, width: '68px', numeric: true, key: (row) => row.phases[phase], cell: (row) => row.phases[phase] && weight(row.phases[phase], answer.weight),
  })),
];

const table = new Table(columns, 'top', {
  select: (row) => navigate({ row: answer.rows.indexOf(row) + 1 }, 'select'),
  open: ({ file }) => profile.files[file].script && navigate({ view: 'source', file, fn: 0, search: '' }),
});

export const modules = {
  element: el('section', 'view', table.element),
  focus: () => table.focus(),
  render() {
    const latest = feed.get('modules');
    if (!latest) return;
    answer = latest;
    table.render(answer.rows, (row) => holdsSearch(row.path), (row) => row === answer.rows[state.row - 1], () => emptyState(`No module was seen loading${isSelecting() ? ' in the selection' : ''}`));
  },
};

// The list of markers.
import { Feed, isSelecting } from './api.js';
import { el } from './dom.js';
import { eventKind } from './kinds.js';
import { openSource } from './links.js';
import { emptyState, functionLabel, keyed } from './parts.js';
import { fileOf, nameOf, profile } from './profile.js';
import { Table } from './rows.js';
import { searchedText } from './search.js';
import { navigate, state } from './state.js';
import { eventSelection } from './timeline.js';
import { count, duration, instant } from './units.js';
import { holdsSearch } from './words.js';

/** @import { Event, List } from './answers.js' */

/** @type {Feed<List<Event>>} */
const feed = new Feed();
/** @type {Event[]} */
let rows = [];

const threadOf = (/** @type {Event} */ event) => profile.tracks[event.track]?.name ?? '';

const table = new Table(
  /** @type {import('./rows.js').Column<Event>[]} */ ([
    { title: 'Time', width: '96px', numeric: true, key: (event) => event.time, cell: (event) => instant(event.time, 1e6) },
    { title: 'Length', width: '80px', numeric: true, key: (event) => event.duration, cell: (event) => event.duration && duration(event.duration) },
    { title: 'Kind', width: '160px', key: (event) => event.kind, cell: (event) => keyed(eventKind(event).tint, eventKind(event).name) },
    { title: 'Name', width: '1fr', key: (event) => event.name, cell: (event) => el('span', { className: 'label', title: event.detail }, el('span', 'name', event.name), el('span', 'place', event.detail)) },
    { title: 'Function', width: '1fr', key: (event) => nameOf(event.fn), cell: (event) => event.fn && functionLabel(event.fn, event.line ? event : undefined) },
    { title: 'Thread', width: '110px', key: threadOf, cell: threadOf },
  ]),
  'top',
  {
    select: (event) => navigate({ row: rows.indexOf(event) + 1 }, 'select'),
    open: (event) => (!event.duration && fileOf(event.fn).script ? openSource(event) : navigate({ view: 'flame', search: '', ...eventSelection(event) })),
  },
);

const notice = el('p', 'notice');
const isFound = (/** @type {Event} */ event) =>
  holdsSearch([eventKind(event).name, event.name, event.detail, threadOf(event), event.fn ? `${searchedText(event.fn)} ${searchedText(event.fn, event)}` : ''].join(' '));
const none = () =>
  isSelecting() ? emptyState('No events in the selection') : emptyState('No events', 'Collections, deoptimizations, stalls and markers are listed here when a profile has them.');

export const events = {
  element: el('section', 'view', notice, table.element),
  focus: () => table.focus(),
  render() {
    const answer = feed.get('events');
    notice.hidden = !answer || answer.count === answer.rows.length;
    if (!answer) return;
    notice.textContent = `Showing the ${count(answer.rows.length)} most notable of ${count(answer.count)} events. Select a shorter time to see the rest.`;
    rows = answer.rows;
    table.render(rows, isFound, (event) => event === rows[state.row - 1], none);
  },
};

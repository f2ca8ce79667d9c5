// The list of markers.
import { Feed } from './api.js';
import { el } from './dom.js';
import { eventKind, eventTitle } from './kinds.js';
import { emptyState, functionLabel, keyed, openSource } from './parts.js';
import { fileOf, matches, nameOf, profile } from './profile.js';
import { Table } from './rows.js';
import { navigate, redraw, state } from './state.js';
import { selectEvent } from './timeline.js';
import { count, duration, instant } from './units.js';

/** @import { Event, Events } from './answers.js' */

/** @type {Feed<Events>} */
const feed = new Feed();
/** @type {Event | undefined} */
let selected;

const threadOf = (/** @type {Event} */ event) => profile.tracks[event.track]?.name ?? '';

/** @param {Event} event */
function open(event) {
  if (!event.duration && fileOf(event.fn).script) return openSource(event.fn, event.line);
  navigate({ view: 'flame' });
  selectEvent(event);
}

const table = new Table(
  [
    { title: 'Time', width: '96px', numeric: true, key: (event) => event.time, cell: (event) => instant(event.time, 1e6) },
    { title: 'Length', width: '80px', numeric: true, key: (event) => event.duration, cell: (event) => event.duration && duration(event.duration) },
    { title: 'Kind', width: '180px', key: (event) => event.kind, cell: (event) => keyed(eventKind(event).tint, eventKind(event).name) },
    { title: 'Name', width: '1fr', key: (event) => event.name, cell: (event) => el('span', { className: 'label', title: event.detail }, el('span', 'name', event.name), el('span', 'place', event.detail)) },
    { title: 'Function', width: '1fr', key: (event) => nameOf(event.fn), cell: (event) => event.fn && functionLabel(event.fn, event.line || undefined) },
    { title: 'Thread', width: '140px', key: threadOf, cell: threadOf },
  ],
  (event) => {
    selected = event;
    redraw();
  },
  open,
);

const notice = el('p', 'notice');
const isFound = (/** @type {Event} */ event) => eventTitle(event).toLowerCase().includes(state.search.toLowerCase()) || matches(state.search)[event.fn];
const none = () => emptyState('No events', 'Collections, deoptimizations, stalls and markers are listed here when a profile has them.');

export const events = {
  element: el('section', 'view', notice, table.element),
  focus: () => table.focus(),
  render() {
    const answer = feed.get('events');
    notice.hidden = !answer || answer.count === answer.rows.length;
    if (!answer) return;
    notice.textContent = `Showing the ${count(answer.rows.length)} most notable of ${count(answer.count)} events. Select a shorter time to see the rest.`;
    table.render(answer.rows, isFound, (event) => event === selected, none);
  },
};

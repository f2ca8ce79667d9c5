// A track for each thread, on which a time and threads are selected.
import { exported, Feed } from './api.js';
import { figures } from './boxes.js';
import { categoryName, categoryTint, solid } from './colors.js';
import { counterRow } from './counters.js';
import { clamp, drag, el, fill, hideTooltip, showTooltip, styled, surface, token } from './dom.js';
import { eventKind, eventTitle } from './kinds.js';
import { keyed } from './parts.js';
import { nameOf, profile, weight } from './profile.js';
import { changeDetector, keep, navigate, redraw, state } from './state.js';
import { isDark } from './theme.js';
import { duration, instant, plural, ticks } from './units.js';

/** @import { Event, Timeline } from './answers.js' */

/** Stalls have the upper half of this to themselves, so that they hide none of the events within them. */
const markerHeight = 10;
const slimHeight = 14;
/** Threads with less than this share of the heaviest are hidden at first. */
const quietShare = 0.02;

export const selectedTracks = () => state.threads.split(',').filter(Boolean).map(Number).filter((track) => profile.tracks[track]);

/** An exported page cannot add up a selection, so there it steers the graph in time order. */
const steering = exported ? { view: 'flame', mode: 'time' } : {};
export const inTimeOrder = () => state.view === 'flame' && state.mode === 'time' && profile.timed;
const isSteerable = () => !exported || inTimeOrder();

/**
 * Returns the change of state that selects a time.
 * @param {number} from
 * @param {number} to
 */
export function timeSelection(from, to) {
  from = clamp(Math.round(from), 0, profile.duration - 1);
  to = clamp(Math.round(to), from + 1, profile.duration);
  return { ...steering, ...(to - from < profile.duration ? { from, to } : { from: 0, to: 0 }) };
}

/**
 * @param {number} from
 * @param {number} to
 * @param {unknown} [gesture]
 */
export const selectTime = (from, to, gesture) => navigate({ ...timeSelection(from, to), ...(inTimeOrder() && keep('level', 'at', 'top')) }, gesture);

/**
 * Returns the change of state that selects an event's thread and time, or the time around one that has no length.
 * @param {Event} event
 */
export function eventSelection(event) {
  const margin = event.duration ? 0 : Math.max(profile.duration / 100, 5 * profile.period);
  const thread = event.track >= 0 && profile.tracks.length > 1 && { threads: String(event.track) };
  return { ...thread, ...timeSelection(event.time - margin, event.time + event.duration + margin) };
}

/**
 * @param {number[]} tracks
 * @param {MouseEvent} event
 */
function selectTracks(tracks, event) {
  const old = selectedTracks();
  const had = tracks.every((track) => old.includes(track));
  const others = old.filter((track) => !tracks.includes(track));
  const adds = (event.ctrlKey || event.metaKey || event.shiftKey) && !exported;
  const chosen = adds ? [...others, ...(had ? [] : tracks)] : had && !others.length ? [] : tracks;
  navigate({ ...steering, threads: chosen.join(',') });
}

/**
 * Returns an action that selects a time, given in fractions of the one that is selected.
 * @param {number} start
 * @param {number} end
 */
const reselect = (start, end) => () => {
  const length = (state.to || profile.duration) - state.from;
  const from = clamp(state.from + start * length, 0, profile.duration - (end - start) * length);
  if (profile.timed) selectTime(from, from + (end - start) * length, end - start === 1 && 'move');
};

export const keys = { '[': reselect(0, 0.5), ']': reselect(0.5, 1), ',': reselect(-0.5, 0.5), '.': reselect(0.5, 1.5) };

const allWeight = profile.tracks.reduce((sum, track) => sum + track.weight, 0);
const heaviest = profile.tracks.reduce((most, track) => Math.max(most, track.weight), 0);
const isQuiet = (/** @type {number} */ track) => profile.tracks[track].weight < quietShare * heaviest;
const quietCount = profile.tracks.filter((_, track) => isQuiet(track)).length;
const severalProcesses = profile.tracks.some((track) => track.pid !== profile.tracks[0].pid);
/** Whether the quiet threads and the minor counters are shown. */
let showsAll = false;
const isShown = (/** @type {number} */ track) => showsAll || quietCount < 2 || !isQuiet(track);

/** @type {Feed<Timeline>} */
const feed = new Feed();
/** @type {Timeline | null | undefined} */
let timeline;
/** @type {Event[][]} */
let eventsByTrack = [];

const axis = el('canvas');
const summary = el('div', 'summary');
const list = el('div', 'tracks');
const range = el('div', 'range');
const bounds = el('span', 'bounds');
const lane = el('div', 'lane', range, bounds);
export const element = el('section', { className: profile.timed ? 'timeline' : 'timeline untimed', ariaLabel: 'Timeline' }, el('div', 'ruler', summary, axis), list, lane);

/** @param {MouseEvent} event */
function timeAt(event) {
  const { left, width } = lane.getBoundingClientRect();
  return clamp((event.clientX - left) / width, 0, 1) * profile.duration;
}

const timePerPixel = () => profile.duration / lane.clientWidth;

/**
 * @param {number} track
 * @param {MouseEvent} pointer
 */
function eventUnder(track, pointer) {
  if (pointer.offsetY > markerHeight + 2) return undefined;
  const distance = (/** @type {Event} */ event) => Math.max(event.time - timeAt(pointer), timeAt(pointer) - event.time - event.duration);
  const near = eventsByTrack[track]?.filter((event) => distance(event) <= 4 * timePerPixel()) ?? [];
  return near.findLast((event) => (event.kind === 'stall') === pointer.offsetY < markerHeight / 2) ?? near.at(-1);
}

/**
 * @param {PointerEvent} press
 * @param {Event} [event] the one under the pointer
 */
function startSelecting(press, event) {
  const pressed = timeAt(press);
  const near = (/** @type {number} */ edge) => state.to && Math.abs(edge - pressed) < 5 * timePerPixel();
  const anchor = near(state.from) ? state.to : near(state.to) ? state.from : pressed;
  hideTooltip();
  drag(
    press,
    (move) => selectTime(Math.min(anchor, timeAt(move)), Math.max(anchor, timeAt(move)), press),
    () => (event ? navigate(eventSelection(event)) : state.to && selectTime(0, profile.duration)),
  );
}
axis.onpointerdown = startSelecting;

/**
 * @param {number} track
 * @param {MouseEvent} pointer
 */
function describe(track, pointer) {
  const event = eventUnder(track, pointer);
  if (event) {
    return [
      el('strong', {}, eventTitle(event)),
      event.fn && el('div', 'place', nameOf(event.fn)),
      figures(['At', instant(event.time, 1e6)], event.duration > 0 && ['Length', duration(event.duration)], event.count > 1 && ['Nearby', `${event.count - 1} more`]),
    ];
  }
  const time = timeAt(pointer);
  const busy = (timeline?.tracks[track] ?? []).filter(({ heights }) => heights[Math.floor((time / profile.duration) * heights.length)]);
  return [el('strong', {}, instant(time, timePerPixel())), ...busy.map(({ category }) => keyed(categoryTint(category), categoryName(category)))];
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} track
 * @param {number} height
 */
function drawTrack(canvas, track, height) {
  const width = lane.clientWidth;
  const context = surface(canvas, width, height);
  const series = timeline?.tracks[track] ?? [];
  const tall = height > slimHeight ? height - markerHeight - 1 : height;
  const tops = series[0]?.heights.map(() => height) ?? [];
  const edge = (/** @type {number} */ column) => Math.round((column * width * devicePixelRatio) / tops.length) / devicePixelRatio;
  for (const { category, heights } of series) {
    context.fillStyle = solid(categoryTint(category));
    context.globalAlpha = profile.categories[category] === 'idle' ? 0.2 : 0.9;
    heights.forEach((share, column) => {
      const size = (share / 100) * tall;
      if (size) context.fillRect(edge(column), (tops[column] -= size), edge(column + 1) - edge(column), size);
    });
  }
  context.globalAlpha = 1;
  for (const event of eventsByTrack[track] ?? []) {
    const x = event.time / timePerPixel();
    context.fillStyle = solid(eventKind(event).tint);
    if (event.duration) context.fillRect(x, event.kind === 'stall' ? 0 : markerHeight / 2, Math.max(1, event.duration / timePerPixel()), markerHeight / 2 - 1);
    else context.fill(new Path2D(`M${x - 3.5} 4h7l-3.5 6z`));
  }
}

/** Draws a track once it scrolls into view: a test runner's recording has thousands. */
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    drawTrack(/** @type {HTMLCanvasElement} */ (target), Number(target.getAttribute('data-track')), target.clientHeight);
  }
}, { root: list, rootMargin: '100px' });

/** Threads that run none, such as a compiler's, get a slim track. @param {number} track */
const runsScript = (track) => timeline?.tracks[track].some(({ category }) => ['javascript', 'wasm'].includes(profile.categories[category]));

/** A counter of no thread goes with the first. @param {number} track */
const countersOf = (track) => timeline?.counters.filter((counter) => Math.max(0, counter.track) === track) ?? [];

/**
 * @param {string} name
 * @param {number} pid
 */
const processLabel = (name, pid) => el('span', 'label', el('b', 'name', name), el('span', 'share', String(pid)));

/**
 * @param {number} track
 * @param {number} position among the tracks shown
 * @param {number[]} shown
 * @param {number} scripted how many of them run JavaScript
 */
function trackRow(track, position, shown, scripted) {
  const { name, pid, tid, process } = profile.tracks[track];
  const height = scripted && !runsScript(track) ? slimHeight : (scripted || shown.length) === 1 ? 44 : 28;
  const sharesProcess = (/** @type {number} */ offset) => profile.tracks[shown[position + offset]]?.pid === pid;
  const standsForProcess = severalProcesses && !sharesProcess(-1) && !sharesProcess(1);
  const canvas = styled(el('canvas', {
    hidden: !profile.timed,
    onpointerdown: (press) => startSelecting(press, eventUnder(track, press)),
    onpointermove: (pointer) => pointer.buttons || showTooltip(pointer, describe(track, pointer)),
    onpointerleave: hideTooltip,
  }), { height: `${height}px` });
  canvas.dataset.track = String(track);
  if (position < 8) drawTrack(canvas, track, height);
  else watcher.observe(canvas);
  const title = `${name}${tid ? ` (thread ${tid})` : ''}\nClick to select, Ctrl-click to add`;
  const label = el('button', { title, value: String(track), onclick: (event) => selectTracks([track], event) },
    standsForProcess ? processLabel(process || name, pid) : el('span', 'name', name), el('span', 'share', weight(profile.tracks[track].weight, allWeight)));
  const leads = severalProcesses && !sharesProcess(-1) && sharesProcess(1);
  const siblings = () => profile.tracks.flatMap((other, i) => (other.pid === pid ? [i] : []));
  return el('div', {},
    leads && el('button', { className: 'process', onclick: (event) => selectTracks(siblings(), event) }, processLabel(process || 'Process', pid)),
    el('div', 'track', label, canvas),
    ...countersOf(track).filter((counter) => showsAll || !counter.minor).map((counter) => counterRow(counter, { width: lane.clientWidth, timeAt, onPress: startSelecting })));
}

function drawAxis() {
  const context = surface(axis, lane.clientWidth, 22);
  context.fillStyle = token('faint');
  for (const { x, label } of profile.timed ? ticks(0, profile.duration, lane.clientWidth) : []) {
    context.fillRect(Math.round(x), 6, 1, 16);
    if (x + context.measureText(label).width + 5 < lane.clientWidth) context.fillText(label, x + 5, 12);
  }
}

function renderBounds() {
  bounds.textContent = [state.from, state.to].map((time) => instant(time, (state.to - state.from) / 100)).join(' – ');
  // Moving it back by the same share of its own width keeps it within the lane.
  const middle = (50 * (state.from + state.to)) / profile.duration;
  styled(bounds, { left: `${middle}%`, translate: `${-middle}%` });
}

function renderSelection() {
  const chosen = isSteerable() ? selectedTracks() : [];
  const timed = isSteerable() && state.to > 0;
  for (const label of /** @type {NodeListOf<HTMLButtonElement>} */ (list.querySelectorAll('.track button'))) {
    label.ariaPressed = String(chosen.includes(Number(label.value)));
  }
  list.classList.toggle('choosing', chosen.length > 0);
  range.hidden = bounds.hidden = !timed;
  if (timed) renderBounds();
  styled(range, { left: `${(100 * state.from) / profile.duration}%`, width: `${(100 * (state.to - state.from)) / profile.duration}%` });
  const text = [timed && duration(state.to - state.from), chosen.length && plural(chosen.length, 'thread')].filter(Boolean).join(', ');
  const hint = profile.timed ? 'Drag to select a time' : 'Threads';
  fill(summary, text ? el('button', { className: 'chip', title: 'Clear the selection (Esc)', onclick: () => navigate({ from: 0, to: 0, threads: '' }) }, `${text}  ✕`) : hint);
}

function showAll() {
  showsAll = true;
  redraw();
}

function buildTracks() {
  eventsByTrack = profile.tracks.map(() => []);
  for (const event of timeline?.events ?? []) eventsByTrack[Math.max(0, event.track)].push(event);
  const shown = profile.tracks.map((_, track) => track).filter(isShown);
  const scripted = shown.filter(runsScript).length;
  const [threads, counters] = [profile.tracks.length - shown.length, showsAll ? 0 : shown.flatMap(countersOf).filter(({ minor }) => minor).length];
  const hidden = [threads && plural(threads, 'quiet thread'), counters && plural(counters, 'more counter')].filter(Boolean).join(' and ');
  watcher.disconnect();
  fill(list, ...shown.map((track, i) => trackRow(track, i, shown, scripted)), hidden && el('button', { className: 'more', onclick: showAll }, `Show ${hidden}`));
  drawAxis();
}

const tracksChanged = changeDetector();
const selectionChanged = changeDetector();

/** @param {boolean} wanted */
export function render(wanted) {
  element.hidden = !wanted || profile.tracks.length < (profile.timed ? 1 : exported ? Infinity : 2);
  if (element.hidden) return;
  timeline = profile.timed ? feed.get('timeline', {}) : null;
  showsAll ||= !selectedTracks().every(isShown);
  const rebuilt = tracksChanged(timeline, showsAll, lane.clientWidth, isDark(), devicePixelRatio);
  if (rebuilt) buildTracks();
  if (selectionChanged(state.from, state.to, state.threads, isSteerable()) || rebuilt) renderSelection();
}

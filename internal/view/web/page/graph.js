// The flame graph view: merged, inverted and in time order.
import { exported, Feed, selection } from './api.js';
import { boxTags, boxTint, boxTitle, describeBox, figures, legend } from './boxes.js';
import { el, fill } from './dom.js';
import { Flame } from './flame.js';
import { choice, emptyState, noSamples } from './parts.js';
import { profile, weight } from './profile.js';
import { changeDetector, state, update } from './state.js';
import { selectedTracks, selectTime } from './timeline.js';
import { duration, instant, percent } from './units.js';

/** @import { Layout } from './answers.js' */

/** @param {number} fn */
const onSelect = (fn) => update({ fn });

const merged = new Flame('Flame graph', { tint: boxTint, describe: describeBox, onSelect, onZoom: (left, right) => update({ left, right }) });

const inTimeOrder = new Flame('Flame graph in time order', {
  axis: true,
  tint: boxTint,
  onSelect,
  onZoom: (left, right) => selectTime(left * profile.duration, right * profile.duration),
  describe: (layout, box) => [
    ...boxTitle(layout.fn[box]),
    figures(
      ['Start', instant(layout.x[box], layout.size[box] / 10)],
      ['Length', duration(layout.size[box])],
      layout.self[box] > 0 && ['Self', duration(layout.self[box])],
    ),
    boxTags(layout, box),
  ],
});

/** @type {[string, string][]} */
const modeOptions = [['merged', 'Merged'], ['inverted', 'Inverted'], ['time', 'Time order']];
const modes = choice('mode', 'Layout', modeOptions.slice(0, profile.timed ? 3 : 2));
const colors = choice('color', 'Colour by', [['package', 'Package'], ['category', 'Category'], ['tier', 'Tier']]);
const keys = el('div', 'legend');
const status = el('span', 'status');
const reset = el('button', { className: 'chip', onclick: () => update({ left: 0, right: 1 }) }, 'Reset zoom');
const empty = el('div', 'overlay');

/** @type {Feed<Layout>} */
const layouts = new Feed();
/** @type {Feed<number>} */
const matched = new Feed();
const legendChanged = changeDetector();

const inTime = () => state.mode === 'time' && profile.timed;

function renderTimeOrder() {
  const track = selectedTracks()[0] ?? 0;
  const layout = profile.tracks.length ? layouts.get(`time/${track}`, { from: state.from, to: state.to, rows: inTimeOrder.rowsWanted }) : null;
  if (layout) inTimeOrder.render(layout, state.from / layout.width, state.to ? Math.min(1, state.to / layout.width) : 1);
  const thread = profile.tracks.length > 1 && `Thread: ${profile.tracks[track].name}`;
  return { layout, notes: [thread, layout?.partial && (exported ? 'Shows some of the samples' : 'Zoom in to see every sample')] };
}

function renderMerged() {
  const layout = layouts.get(state.mode === 'inverted' ? 'inverted' : 'merged', { ...selection(), left: state.left, right: state.right, rows: merged.rowsWanted });
  if (layout) merged.render(layout, state.left, state.right);
  const found = state.search && layout && matched.get('matched', { ...selection(), search: state.search });
  const matchNote = typeof found === 'number' && layout && `Matches: ${weight(found)}, ${percent(found, layout.weight)}`;
  return { layout, notes: [matchNote, layout?.partial && 'The deepest rows are left out'] };
}

export const graph = {
  element: el(
    'section',
    'view',
    el('div', 'toolbar', modes.element, el('span', 'caption', 'Colour'), colors.element, keys, status, reset),
    el('div', 'stage', merged.element, inTimeOrder.element, empty),
  ),
  focus: () => (inTime() ? inTimeOrder : merged).element.focus(),
  render() {
    const focused = [merged.element, inTimeOrder.element].some((element) => element === document.activeElement);
    merged.element.hidden = inTime();
    inTimeOrder.element.hidden = !inTime();
    if (focused) this.focus();
    modes.render(state.mode);
    colors.render(state.color);
    reset.hidden = inTime() || state.right - state.left === 1;
    const { layout, notes } = inTime() ? renderTimeOrder() : renderMerged();
    status.textContent = notes.filter(Boolean).join(' · ');
    if (layout === undefined || !legendChanged(layout, state.color)) return;
    fill(keys, ...(layout ? legend(layout) : []));
    const missing = !layout && exported && profile.tracks.length;
    fill(empty, !layout?.x.length && (missing ? emptyState('This page does not hold that thread') : noSamples()));
  },
};

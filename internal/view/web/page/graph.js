// The flame graph view: merged, inverted and in time order.
import { exported, selection } from './api.js';
import { boxTags, boxTint, boxTitle, describeBox, describeCaller, figures, legend } from './boxes.js';
import { el, fill } from './dom.js';
import { Explorer, graphControls } from './explorer.js';
import { choice, emptyState, noSamples } from './parts.js';
import { profile, terms, weight } from './profile.js';
import { changeDetector, state } from './state.js';
import { inTimeOrder, selectedTracks, timeSelection } from './timeline.js';
import { duration, instant } from './units.js';

const merged = new Explorer('Flame graph', { tint: boxTint, describe: describeBox });
const inverted = new Explorer('Inverted flame graph', { tint: boxTint, describe: describeCaller(terms.self) });

const timed = new Explorer(
  'Flame graph in time order',
  {
    axis: true,
    tint: boxTint,
    describe: (layout, box) => [
      ...boxTitle(layout, box),
      figures(
        ['Start', instant(layout.x[box], layout.size[box] / 10)],
        ['Length', duration(layout.size[box])],
        layout.self[box] > 0 && [terms.self, weight(layout.self[box], layout.weight), layout.partial ? 'roughly' : ''],
      ),
      boxTags(layout, box),
    ],
  },
  {
    get: () => ({ left: state.from / profile.duration, right: Math.min(1, state.to / profile.duration) || 1 }),
    set: (left, right) => timeSelection(left * profile.duration, right * profile.duration),
  },
);

const explorers = [merged, inverted, timed];
const current = () => (inTimeOrder() ? timed : state.mode === 'inverted' ? inverted : merged);

/** @type {[string, string][]} */
const modeOptions = [['merged', 'Merged'], ['inverted', 'Inverted'], ['time', 'Time order']];
const modes = choice('mode', 'Layout', modeOptions.slice(0, profile.timed ? 3 : 2));
const colors = choice('color', 'Colour by', [['package', 'Package'], ['category', 'Category'], ['tier', 'Tier']]);
const controls = graphControls(current);
const keys = el('div', 'legend keys');
const empty = el('div', 'overlay');
const legendChanged = changeDetector();

function renderTimeOrder() {
  const track = selectedTracks()[0] ?? 0;
  const layout = profile.tracks.length ? timed.render(`time/${track}`, { ...selection(), threads: '' }) : null;
  const thread = profile.tracks.length > 1 && `Thread: ${profile.tracks[track].name}`;
  return { layout, notes: [thread, layout?.partial && (exported ? 'Shows some of the samples' : 'Zoom in to see every sample')] };
}

function renderMerged() {
  const layout = current().render(current() === inverted ? 'inverted' : 'merged', selection());
  return { layout, notes: [layout?.partial && 'The deepest rows are left out'] };
}

export const graph = {
  element: el(
    'section',
    'view',
    el('div', 'toolbar', modes.element, el('span', 'caption', 'Colour'), colors.element, controls.fold, ...explorers.map(({ finder }) => finder)),
    el('div', 'stage', ...explorers.map(({ element }) => element), empty),
    keys,
  ),
  focus: controls.focus,
  keys: { ...controls.keys, l: modes.next, c: colors.next },
  searchKeys: controls.searchKeys,
  render() {
    for (const explorer of explorers) explorer.element.hidden = explorer.finder.hidden = explorer !== current();
    modes.render();
    colors.render();
    controls.render(current() !== inverted);
    const { layout, notes } = inTimeOrder() ? renderTimeOrder() : renderMerged();
    if (layout === undefined || !legendChanged(layout, state.color)) return;
    current().element.style.visibility = layout ? '' : 'hidden';
    fill(keys, ...(layout ? legend(layout) : []), el('span', 'note', notes.filter(Boolean).join(' · ')));
    const missing = !layout && exported && profile.tracks.length;
    fill(empty, !layout?.x.length && (missing ? emptyState('This page does not hold that thread') : noSamples()));
  },
};

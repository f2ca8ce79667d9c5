// The page's frame: the choice of view, the focus and the keys that work everywhere.
import { failure, reading } from './api.js';
import { compare } from './compare.js';
import * as details from './details.js';
import { el, hideTooltip, pageHeader } from './dom.js';
import { events } from './events.js';
import { functions } from './functions.js';
import { graph } from './graph.js';
import * as header from './header.js';
import { help } from './help.js';
import { bind } from './keys.js';
import { closeFunction } from './links.js';
import { modules } from './modules.js';
import { overview } from './overview.js';
import { profile } from './profile.js';
import { source } from './source.js';
import { changeDetector, navigate, onRedraw, redraw, reload, state } from './state.js';
import { applyTheme, toggleTheme } from './theme.js';
import * as timeline from './timeline.js';
import { searchField } from './words.js';

/**
 * @typedef {object} View
 * @property {HTMLElement} element
 * @property {() => void} render
 * @property {() => void} focus
 * @property {import('./keys.js').Keys} [keys]
 * @property {import('./keys.js').Keys} [searchKeys] those that work in the search field
 */

/** @type {{id: string, title: string, view: View, drawer?: boolean}[]} */
const views = [
  { id: 'overview', title: 'Overview', view: overview },
  { id: 'flame', title: 'Flame graph', view: graph, drawer: true },
  { id: 'functions', title: 'Functions', view: functions, drawer: true },
  { id: 'source', title: 'Source', view: source, drawer: true },
  { id: 'events', title: 'Events', view: events },
  ...(profile.before ? [{ id: 'compare', title: 'Compare', view: compare }] : []),
  ...(profile.loads ? [{ id: 'modules', title: 'Modules', view: modules }] : []),
];

const open = (/** @type {string} */ view) => navigate({ view });

const tabs = views.map(({ id, title }, i) => el('button', { role: 'tab', value: id, title: `Key ${i + 1}`, onclick: () => open(id) }, title));
const title = profile.program.replace(/(^| )(\/[^ /]+)+\//g, '$1') || profile.name;

const main = el('main', { role: 'tabpanel' }, ...views.map(({ view }) => view.element));
document.body.append(
  pageHeader(title, `${profile.program}\n${profile.name}`.trim(), el('nav', { role: 'tablist' }, ...tabs), header.tools),
  ...profile.warnings.map((text) => el('p', { className: 'warning', role: 'alert' }, text)),
  ...profile.filters.map((text) => el('p', 'notice filters', text)),
  timeline.element,
  main,
  details.element,
  help,
);

const currentView = () => views.find(({ id }) => id === state.view) ?? views[0];
const focusView = () => currentView().view.focus();

/** Undoes the narrowest choice first. */
function stepBack() {
  if (state.right - state.left < 1) navigate({ left: 0, right: 1 });
  else if (state.to && timeline.inTimeOrder()) timeline.selectTime(0, profile.duration);
  else if (state.search) navigate({ search: '' });
  else if (state.view !== 'functions' && !details.element.hidden) closeFunction();
  else if (state.to) navigate({ from: 0, to: 0 });
  else navigate(state.threads ? { threads: '' } : { route: '' });
}

const keys = {
  ...Object.fromEntries(views.map(({ id }, i) => [i + 1, () => open(id)])),
  ...timeline.keys,
  '/': () => searchField.select(),
  '?': () => help.showModal(),
  t: toggleTheme,
  Escape: stepBack,
};

function leaveSearch() {
  navigate({ search: '' });
  focusView();
}

addEventListener('keydown', (event) => {
  const { view } = currentView();
  if (event.target === searchField) bind({ Enter: focusView, ArrowDown: focusView, Escape: leaveSearch, ...view.searchKeys })(event);
  else if (!help.open && !(event.target instanceof HTMLSelectElement)) bind({ ...keys, ...view.keys })(event);
});
// The keys belong to the view, also after a click on a button beside it.
addEventListener('click', (event) => event.detail && event.target instanceof Element && event.target.closest('button') && focusView(), true);
addEventListener('resize', redraw);

const viewChanged = changeDetector();
if (profile.before && !location.hash) state.view = 'compare';

onRedraw(() => {
  // Another reading has other functions and units, which every view has to forget.
  if (state.frames !== reading.frames || state.value !== reading.value) return reload();
  applyTheme();
  const current = currentView();
  if (!profile.functions.name[state.fn] || (state.fn >= profile.functions.own && current.view !== compare)) state.fn = 0;
  header.render();
  for (const tab of tabs) tab.ariaSelected = String(tab.value === current.id);
  // Once answers have stopped, the figures that are left would be about something else.
  for (const { view } of views) view.element.hidden = Boolean(failure) || view !== current.view;
  timeline.render(!failure && current.view !== compare);
  details.render(!failure && Boolean(current.drawer));
  if (!failure) current.view.render();
  const focused = document.activeElement;
  const moved = viewChanged(current, state.mode);
  if (moved) hideTooltip();
  if (focused !== searchField && !help.open && (moved || focused === document.body)) focusView();
});

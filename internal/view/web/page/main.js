// The page's frame: the header, the choice of view and the keys that work everywhere.
import { frames } from './api.js';
import { isDark, prefersDark } from './colors.js';
import { compare } from './compare.js';
import * as details from './details.js';
import { el, hideTooltip } from './dom.js';
import { events } from './events.js';
import { functions } from './functions.js';
import { graph } from './graph.js';
import { help } from './help.js';
import { overview } from './overview.js';
import { profile } from './profile.js';
import { source } from './source.js';
import { changeDetector, navigate, onRedraw, redraw, state, update } from './state.js';
import * as timeline from './timeline.js';

const views = [
  { id: 'overview', title: 'Overview', view: overview },
  { id: 'flame', title: 'Flame graph', view: graph },
  { id: 'functions', title: 'Functions', view: functions },
  { id: 'source', title: 'Source', view: source },
  { id: 'events', title: 'Events', view: events },
  ...(profile.before ? [{ id: 'compare', title: 'Compare', view: compare }] : []),
];

/** @param {string} view */
const open = (view) => view !== state.view && navigate({ view, sort: '', left: 0, right: 1, ...(view === 'source' && sourceOfSelection()) });

function sourceOfSelection() {
  const file = profile.functions.file[state.fn];
  return profile.files[file]?.script && file !== state.file && { file, line: 0 };
}

const tabs = views.map(({ id, title }, i) => el('button', { role: 'tab', value: id, title: `Key ${i + 1}`, onclick: () => open(id) }, title));

const search = el('input', {
  type: 'search',
  placeholder: 'Search  /',
  ariaLabel: 'Search functions and files',
  spellcheck: false,
  oninput: () => update({ search: search.value, ...(state.view === 'overview' && { view: 'functions' }) }),
});

/**
 * A switch between the usual frames and another choice, if the profile has that.
 * @param {string} choice
 * @param {string} text
 * @param {string} title
 */
function framesSwitch(choice, text, title) {
  const box = el('input', {
    type: 'checkbox',
    checked: profile.frames === choice,
    onchange: () => navigate({ frames: box.checked ? choice : 'js', fn: 0, file: 0, line: 0, left: 0, right: 1 }),
  });
  return profile.frameChoices.includes(choice) && el('label', { title }, box, text);
}

const toggleTheme = () => update({ theme: isDark() ? 'light' : 'dark' });
const title = profile.program.replace(/(^| )(\/[^ /]+)+\//g, '$1') || profile.name;
document.title = `${title} – jsprof`;

const header = el(
  'header',
  'top',
  el('span', 'logo', el('i'), el('i'), el('i')),
  el('h1', { title: `${profile.program}\n${profile.name}`.trim() }, title),
  el('nav', { role: 'tablist' }, ...tabs),
  framesSwitch('own', 'Own code', 'Charge dependencies, built-ins and the engine to your code that called them'),
  framesSwitch('all', 'Native frames', 'Show engine internals and native frames'),
  search,
  el('button', { className: 'icon theme', ariaLabel: 'Switch between light and dark', title: 'Light or dark (T)', onclick: toggleTheme }),
  el('button', { className: 'icon', ariaLabel: 'Keyboard and mouse', title: 'Keyboard and mouse (?)', onclick: () => help.showModal() }, '?'),
);
const main = el('main', { role: 'tabpanel' }, ...views.map(({ view }) => view.element));
const warnings = profile.warnings.map((text) => el('p', { className: 'warning', role: 'alert' }, text));
document.body.append(header, ...warnings, timeline.element, main, details.element, help);

const currentView = () => views.find(({ id }) => id === state.view) ?? views[0];

/** Undoes the narrowest choice first. */
function stepBack() {
  if (state.right - state.left < 1) update({ left: 0, right: 1 });
  else if (state.search) update({ search: '' });
  else if (state.fn && state.view !== 'functions' && !details.element.hidden) update({ fn: 0 });
  else timeline.clearSelection();
}

addEventListener('keydown', (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || help.open) return;
  if (event.target === search) {
    if (event.key === 'Escape') update({ search: '' });
    if (['Escape', 'Enter', 'ArrowDown'].includes(event.key)) currentView().view.focus();
    return;
  }
  const numbered = views[Number(event.key) - 1];
  const actions = { '/': () => search.select(), '?': () => help.showModal(), t: toggleTheme, Escape: stepBack, ...timeline.keys };
  const action = numbered ? () => open(numbered.id) : new Map(Object.entries(actions)).get(event.key);
  if (!action) return;
  event.preventDefault();
  action();
});
addEventListener('resize', redraw);
prefersDark.addEventListener('change', redraw);

const viewChanged = changeDetector();
if (profile.before && !location.hash) state.view = 'compare';

onRedraw(() => {
  // The other choice of frames has other functions, which every view has to forget.
  if (state.frames !== frames) return location.reload();
  document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
  if (search.value !== state.search) search.value = state.search;
  const current = currentView();
  if (!profile.functions.name[state.fn] || (state.fn >= profile.functions.own && current.view !== compare)) state.fn = 0;
  for (const tab of tabs) tab.ariaSelected = String(tab.value === current.id);
  for (const { view } of views) view.element.hidden = view !== current.view;
  timeline.render(current.view !== compare);
  details.render();
  current.view.render();
  if (viewChanged(current)) {
    hideTooltip();
    if (document.activeElement !== search) current.view.focus();
  }
});

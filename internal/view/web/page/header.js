// The controls in the page's header: what is weighed, which samples count, and the search.
import { exported } from './api.js';
import { el, iconButton } from './dom.js';
import { help } from './help.js';
import { measureName, profile } from './profile.js';
import { navigate, state } from './state.js';
import { themeButton } from './theme.js';
import { renderSearchField, searchField } from './words.js';

/** A new search starts from its best match, and not from what was selected. @param {string} text */
function searchFor(text) {
  const view = state.view === 'overview' ? 'functions' : state.view;
  const selection = ['functions', 'source'].includes(view) ? { fn: 0, half: '', file: 0, line: 0, column: 0 } : { level: 0, at: 0, row: 0 };
  navigate({ search: text, ...(text.trim() && { view, ...selection }) }, 'search');
}

searchField.oninput = () => searchFor(searchField.value);

/**
 * A switch between the usual frames and another choice, if the profile has that.
 * @param {string} choice
 * @param {string} text
 * @param {string} title
 */
function framesSwitch(choice, text, title) {
  const box = el('input', { type: 'checkbox', checked: profile.frames === choice, onchange: () => navigate({ frames: box.checked ? choice : 'js' }) });
  return profile.choices.frames.includes(choice) && el('label', { title }, box, text);
}

/**
 * @param {'value' | 'route'} field
 * @param {string} label
 * @param {string[][]} options values and their names
 */
function menu(field, label, options) {
  const element = el('select', { ariaLabel: label, title: label, hidden: exported || options.length < 2 }, ...options.map(([value, name]) => el('option', { value }, name)));
  element.onchange = () => {
    element.blur();
    navigate({ [field]: element.value });
  };
  return element;
}

const values = menu('value', 'Weigh by', profile.choices.values.map((value) => [value, measureName(value)]));
const routes = menu('route', 'Route', [['', 'All routes'], ...profile.routes.map((route) => [route, route])]);

export const tools = el(
  'div',
  'tools',
  values,
  routes,
  framesSwitch('own', 'Own code', 'Charge dependencies, built-ins and the engine to your code that called them'),
  framesSwitch('all', 'Native frames', 'Show engine internals and native frames'),
  searchField,
  themeButton,
  iconButton('?', 'Keyboard and mouse', '?', () => help.showModal()),
);

export function render() {
  renderSearchField();
  values.value = profile.value || profile.measure;
  routes.value = state.route;
  routes.disabled = state.view === 'compare';
}

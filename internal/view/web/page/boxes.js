// How the boxes of one profile's flame graphs are coloured and described.
import { categoryName, categoryTint, packageTint, tierTints } from './colors.js';
import { el } from './dom.js';
import { keyed } from './parts.js';
import { fileOf, kindOf, nameOf, placeOf, profile, share, terms, weight } from './profile.js';
import { state } from './state.js';
import { plural } from './units.js';

/** @import { Layout } from './answers.js' */

/**
 * Returns the name and the tint of what the colours stand for.
 * @param {Layout} layout
 * @param {number} box
 * @returns {[import('./colors.js').Tint, string]}
 */
function classOf(layout, box, color = state.color) {
  if (color === 'category') return [categoryTint(layout.category[box]), categoryName(layout.category[box])];
  if (color === 'tier') return [tierTints[layout.tier[box]], profile.tiers[layout.tier[box]]];
  const index = fileOf(layout.fn[box]).package;
  return [packageTint(index), profile.packages[index].name];
}

/**
 * @param {Layout} layout
 * @param {number} box
 */
export const boxTint = (layout, box) => classOf(layout, box)[0];

/** How many keys a legend has until the user asks for all. */
let legendKeys = 12;

/**
 * Lists the colours in a graph, tiers in their order and others by their widest box.
 * @param {Layout} layout
 */
export function legend(layout) {
  /** @type {Map<string, {tint: import('./colors.js').Tint, widest: number}>} */
  const found = new Map();
  layout.fn.forEach((fn, box) => {
    if (fn < 0) return;
    const [tint, name] = classOf(layout, box);
    if (layout.size[box] > (found.get(name)?.widest ?? 0)) found.set(name, { tint, widest: layout.size[box] });
  });
  const ordered = [...found].sort(([x, a], [y, b]) => (state.color === 'tier' ? profile.tiers.indexOf(x) - profile.tiers.indexOf(y) : b.widest - a.widest));
  const marks = Object.entries({ inlined: layout.inlined, awaiting: layout.awaiting, estimated: layout.estimated }).filter(([, parts]) => parts.some((part) => part >= 50));
  const keys = ordered.map(([name, { tint }]) => keyed(tint, name));
  const rest = keys.slice(legendKeys);
  const showAll = () => {
    legendKeys = Infinity;
    more.replaceWith(...rest);
  };
  const more = el('button', { className: 'link', onclick: showAll }, `and ${rest.length} more`);
  return [...marks.map(([name]) => el('span', 'label', el('i', `swatch ${name}`), el('span', 'name', name))), ...keys.slice(0, legendKeys), rest.length && more];
}

/**
 * @param {Layout} layout
 * @param {number} box
 */
export function boxTitle(layout, box) {
  const [fn, chain] = [layout.fn[box], layout.chains[box]];
  if (fn < 0) return [el('strong', {}, 'Smaller calls'), el('div', 'place', 'Each is too narrow to draw at this zoom.')];
  if (chain) return [el('strong', {}, `${plural(chain.frames, 'frame')}, which F unfolds`), el('div', 'place', chain.fns.map(nameOf).join(' › '))];
  return [el('strong', {}, nameOf(fn)), el('div', 'place', placeOf(fn) || kindOf(fn))];
}

/** @param {([label: string, value: string, more?: string] | false)[]} rows */
export function figures(...rows) {
  return el('div', 'figures', ...rows.flatMap((row) => (row ? [el('span', 'share', row[0]), el('b', {}, row[1]), el('span', 'share', row[2])] : [])));
}

/**
 * @param {Layout} layout
 * @param {number} box
 */
export function boxTags(layout, box) {
  if (layout.fn[box] < 0) return false;
  const tag = (/** @type {number} */ part, /** @type {string} */ name) => part && el('span', {}, part === 100 ? name : `${part}% ${name}`);
  return el(
    'div',
    'legend',
    keyed(...classOf(layout, box, 'package')),
    layout.tier[box] && keyed(...classOf(layout, box, 'tier')),
    keyed(...classOf(layout, box, 'category')),
    tag(layout.inlined[box], 'inlined'),
    tag(layout.awaiting[box], 'awaiting'),
    tag(layout.estimated[box], 'estimated'),
  );
}

/**
 * @param {Layout} layout
 * @param {number} box
 */
export function describeBox(layout, box) {
  const self = layout.self[box] > 0 && figure(terms.self, layout.self[box], layout);
  return [...boxTitle(layout, box), figures(figure(terms.total, layout.size[box], layout), self), boxTags(layout, box)];
}

/**
 * Returns how to describe the boxes of a graph of callers, whose widths are parts of their root's weight.
 * @param {string} term for that weight
 * @returns {typeof describeBox}
 */
export const describeCaller = (term) => (layout, box) => {
  const root = layout.x.findIndex((x, other) => x + layout.size[other] > layout.x[box]);
  const label = root === box ? term : `${term} of ${nameOf(layout.fn[root])}`;
  return [...boxTitle(layout, box), figures(figure(label, layout.size[box], layout)), boxTags(layout, box)];
};

/**
 * @param {string} label
 * @param {number} part
 * @param {Layout} layout
 * @returns {[string, string, string]}
 */
const figure = (label, part, layout) => [label, weight(part, layout.weight), share(part, layout.weight)];

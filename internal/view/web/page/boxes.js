// How the boxes of one profile's flame graphs are coloured and described.
import { categoryName, categoryTint, packageTint, tierTints } from './colors.js';
import { el } from './dom.js';
import { keyed } from './parts.js';
import { fileOf, kindOf, nameOf, placeOf, profile, weight } from './profile.js';
import { state } from './state.js';
import { percent } from './units.js';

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
  const keys = ordered.slice(0, 10).map(([name, { tint }]) => keyed(tint, name));
  const inlined = layout.inlined.some((share) => share >= 50) && el('span', 'label', el('i', 'swatch inlined'), el('span', 'name', 'inlined'));
  return [inlined, ...keys];
}

/** @param {number} fn -1 for siblings that are too narrow */
export function boxTitle(fn) {
  if (fn < 0) return [el('strong', {}, 'Smaller calls'), el('div', 'place', 'Each is too narrow to draw at this zoom.')];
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
  const inlined = layout.inlined[box];
  return el(
    'div',
    'legend',
    keyed(...classOf(layout, box, 'package')),
    layout.tier[box] && keyed(...classOf(layout, box, 'tier')),
    keyed(...classOf(layout, box, 'category')),
    inlined && el('span', {}, inlined === 100 ? 'inlined' : `${inlined}% inlined`),
  );
}

/**
 * @param {Layout} layout
 * @param {number} box
 */
export function describeBox(layout, box) {
  const [size, self] = [layout.size[box], layout.self[box]];
  return [
    ...boxTitle(layout.fn[box]),
    figures(['Total', weight(size), percent(size, layout.weight)], self > 0 && ['Self', weight(self), percent(self, layout.weight)]),
    boxTags(layout, box),
  ];
}

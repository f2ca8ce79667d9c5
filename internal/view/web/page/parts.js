// Small pieces that several views show.
import { isSelecting } from './api.js';
import { packageTint, solid, tierTints } from './colors.js';
import { el, overBar, styled } from './dom.js';
import { baseName, fileOf, fullPlaceOf, kindOf, nameOf, placeOf, profile, share, weight } from './profile.js';
import { navigate, state } from './state.js';
import { percent } from './units.js';

/** @import { Child } from './dom.js' */
/** @import { Tint } from './colors.js' */

/** @param {Tint} tint */
export const swatch = (tint) => styled(el('i', 'swatch'), { background: solid(tint) });

/**
 * @param {Tint} tint
 * @param {string} name
 */
export const keyed = (tint, name) => el('span', { className: 'label', title: name }, swatch(tint), el('span', 'name', name));

/**
 * @param {number} fn
 * @param {{line: number, column?: number}} [position]
 * @param {(path: string) => string} [shorten]
 */
export function functionLabel(fn, position, shorten) {
  return el(
    'span',
    { className: 'label', title: `${nameOf(fn)}\n${fullPlaceOf(fn)}` },
    swatch(packageTint(fileOf(fn).package)),
    el('span', 'name', nameOf(fn)),
    el('span', 'place', el('bdi', {}, placeOf(fn, position, shorten) || kindOf(fn))),
  );
}

/**
 * A function, and what its self weight went to as shares of the total.
 * @param {import('./answers.js').Row} row
 * @param {number} total
 */
export function rowLabel({ fn, wentTo = [] }, total) {
  const label = functionLabel(fn);
  const text = wentTo.map((part) => `${part.name} ${percent(part.weight, total)}`).join(', ');
  if (text) label.append(el('span', { className: 'place fixed', title: text }, text));
  return label;
}

/**
 * A weight and its share, over a bar.
 * @param {number} part
 * @param {number} total
 * @param {number} [whole] the selection's weight, if the share is of something else
 */
export function amount(part, total, whole = total) {
  return overBar(weight(part, whole), share(part, total), total && part / total);
}

/**
 * @param {{tint: Tint, name: string, weight: number}[]} parts
 * @param {number} whole
 */
export function stackedBar(parts, whole) {
  const shown = parts.filter((part) => part.weight > 0);
  const title = shown.map((part) => `${part.name}: ${weight(part.weight, whole)}`).join('\n');
  const pieces = shown.map((part) => styled(el('i'), { flexGrow: String(part.weight), background: solid(part.tint) }));
  return el('span', { className: 'stacked', title }, ...pieces);
}

/** @param {number[]} weights one for each tier */
export const tierParts = (weights) => weights.map((part, tier) => ({ tint: tierTints[tier], name: profile.tiers[tier], weight: part })).slice(1);

/**
 * @param {() => void} onclick
 * @param {Child[]} cells
 */
export const linkRow = (onclick, ...cells) => el('button', { className: 'row', onclick }, ...cells);

/**
 * @param {string} title
 * @param {string} [advice]
 */
export const emptyState = (title, advice) => el('div', 'empty', el('strong', {}, title), advice && el('p', {}, advice));

export function noSamples() {
  return isSelecting()
    ? emptyState('No samples in the selection', 'Choose another time or thread, or press Esc to clear the selection.')
    : emptyState('This profile has no samples', 'The program may have ended before the first one, or the filters may have left none.');
}

/**
 * @param {import('./answers.js').Line} row
 * @param {boolean} [inFunction] leaves out what the function's own heading says
 */
export function lineLabel({ fn, line, text }, inFunction) {
  if (!text && !inFunction) return functionLabel(fn, { line });
  const [code, title] = [el('code', 'name', text), `${nameOf(fn)}\n${placeOf(fn, { line }, String)}`];
  if (inFunction) return el('span', { className: 'label', title: text }, el('span', 'place fixed', text ? String(line) : `Line ${line}`), code);
  return el('span', { className: 'label', title }, code, el('span', 'place fixed', placeOf(fn, { line }, baseName)));
}

/**
 * Buttons of which one is pressed, bound to a field of the state.
 * @param {'mode' | 'color' | 'side'} field
 * @param {string} label
 * @param {[value: string, text: string][]} options
 */
export function choice(field, label, options) {
  const buttons = options.map(([value, text]) => el('button', { value, onclick: () => navigate({ [field]: value }) }, text));
  return {
    element: el('div', { className: 'choice', role: 'group', ariaLabel: label }, ...buttons),
    render() {
      for (const button of buttons) button.ariaPressed = String(button.value === state[field]);
    },
    next: () => navigate({ [field]: options[(options.findIndex(([value]) => value === state[field]) + 1) % options.length][0] }),
  };
}

/** @param {import('./answers.js').Deopt} deopt */
export function deoptLabel({ reason, count, explanation, inlinedInto }) {
  const title = [`Deoptimized: ${reason}`, explanation, inlinedInto.length && `Inlined into ${inlinedInto.join(', ')}`].filter(Boolean).join('\n');
  return el('span', { className: 'deopt', title }, el('span', 'name', reason), count > 1 && el('b', {}, `×${count}`));
}

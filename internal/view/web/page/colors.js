// Each thing has a hue; the theme and the use decide how light it is.
import { profile } from './profile.js';

/** @typedef {{hue: number, vivid: number}} Tint */

/** @param {number} hue */
const tint = (hue, vivid = 1) => ({ hue, vivid });

export const grey = tint(260, 0.12);

/** @type {Record<string, [string, Tint]>} */
const categories = {
  javascript: ['JavaScript', tint(88)],
  gc: ['Garbage collection', tint(40)],
  'cycle-collection': ['Cycle collection', tint(55, 0.6)],
  compile: ['Compiling', tint(300)],
  deoptimize: ['Deoptimizing', tint(15, 1.2)],
  'ic-megamorphic': ['Megamorphic caches', tint(345)],
  'ic-miss': ['Cache misses', tint(325, 0.7)],
  regexp: ['Regular expressions', tint(150)],
  wasm: ['WebAssembly', tint(275)],
  native: ['Native code', tint(240)],
  kernel: ['Kernel', tint(195)],
  css: ['CSS', tint(310, 0.7)],
  graphics: ['Graphics', tint(135)],
  network: ['Network', tint(220)],
  storage: ['Storage', tint(175)],
  events: ['Events', tint(115, 0.7)],
  idle: ['Idle', tint(260, 0)],
  other: ['Other', tint(260, 0.2)],
};

/** @param {number} category */
export const categoryName = (category) => categories[profile.categories[category]]?.[0] ?? profile.categories[category];

/** @param {number} category */
export const categoryTint = (category) => categories[profile.categories[category]]?.[1] ?? grey;

/** From no tier, through slow and warm, to fast and green. */
export const tierTints = [grey, tint(30), tint(80), tint(225), tint(155)];

/** @param {number} index into the profile's packages */
export const packageTint = (index) => (profile.packages[index].hue < 0 ? grey : tint(profile.packages[index].hue));

/**
 * Red for growth and blue for shrinkage, in eight steps up to a factor of four.
 * @param {number} factor
 */
export function changeTint(factor) {
  const strength = Math.ceil(Math.min(1, Math.abs(Math.log2(factor)) / 2) * 8 - 0.1) / 8;
  return strength > 0 ? tint(factor > 1 ? 25 : 250, 0.2 + 1.9 * strength) : grey;
}

/**
 * A colour for bars and swatches, the same in both themes.
 * @param {Tint} of
 */
export const solid = ({ hue, vivid }) => `oklch(${hue > 70 && hue < 120 ? 0.8 : 0.7} ${0.14 * vivid} ${hue})`;

/**
 * A colour that text can be read on. Neighbours of one tint stay apart by their shade.
 * @param {Tint} of
 * @param {number} shade from 0 to 3
 * @param {boolean} dark
 */
export function backdrop({ hue, vivid }, shade, dark) {
  const key = ((hue * 200 + Math.round(vivid * 100)) * 4 + shade) * 2 + Number(dark);
  let color = backdrops.get(key);
  if (!color) {
    const lightness = dark ? 0.455 + 0.016 * shade : 0.88 - 0.018 * shade - 0.12 * Math.max(0, vivid - 1);
    backdrops.set(key, (color = inRGB(`oklch(${lightness} ${0.088 * vivid} ${hue})`)));
  }
  return color;
}

/** @type {Map<number, string>} */
const backdrops = new Map();
const palette = /** @type {OffscreenCanvasRenderingContext2D} */ (new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true }));

/**
 * A canvas fills thousands of boxes several times faster with plain RGB colours.
 * @param {string} color
 */
function inRGB(color) {
  palette.fillStyle = color;
  palette.fillRect(0, 0, 1, 1);
  return `rgb(${palette.getImageData(0, 0, 1, 1).data.slice(0, 3).join(',')})`;
}

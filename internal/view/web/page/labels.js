// What is written and marked on a flame graph's boxes.
import { token } from './dom.js';
import { baseName, nameOf, placeOf } from './profile.js';
import { count } from './units.js';

/** @import { Layout } from './answers.js' */
/** @typedef {{x: number, y: number, width: number, height: number}} Rectangle */

/**
 * Writes a box's name and, if there is room, its place or the rest of its chain.
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 * @param {number} box
 * @param {Omit<Rectangle, 'height'>} room
 */
export function drawLabel(context, layout, box, { x, y, width }) {
  const [fn, chain] = [layout.fn[box], layout.chains[box]];
  if (fn < 0) return width > 92 ? context.fillText('smaller calls', x, y) : undefined;
  const name = fitted(context, chain ? `${nameOf(fn)} +${count(chain.frames - 1)}` : nameOf(fn), width);
  context.fillText(name, x, y);
  if (width <= 100) return;
  const indent = widthOf(context, name) + 8;
  const rest = chain ? fitted(context, chain.fns.slice(1).map((link) => `› ${nameOf(link)}`).join(' '), width - indent) : placeOf(fn, undefined, baseName);
  context.globalAlpha = 0.68;
  if (rest && indent + widthOf(context, rest) <= width) context.fillText(rest, x + indent, y);
}

/**
 * Dashes the top edge of a box that is inlined, doubles the bottom edge of a chain, hatches a box that is awaiting,
 * and dots the bottom edge of an estimate.
 * @param {CanvasRenderingContext2D} context
 * @param {Layout} layout
 * @param {number} box
 * @param {Rectangle} rectangle
 */
export function markEdge(context, layout, box, { x, y, width, height }) {
  if (layout.inlined[box] >= 50) {
    context.globalAlpha = 0.6;
    for (let at = 0; at < width; at += 6) context.fillRect(x + at, y, Math.min(3, width - at), 1.5);
  }
  if (layout.chains[box]) {
    context.globalAlpha = 0.3;
    for (const above of [1, 3]) context.fillRect(x, y + height - above, width, 1);
  }
  if (layout.estimated[box] >= 50) {
    context.globalAlpha = 0.6;
    for (let at = 0; at + 2 <= width; at += 4) context.fillRect(x + at, y + height - 2, 2, 2);
  }
  if (layout.awaiting[box] >= 50) {
    context.globalAlpha = 0.13;
    for (let at = 0; at + 7 <= width; at += 7) context.fill(new Path2D(`M${x + at} ${y + height}l5 ${-height}h2l-5 ${height}z`));
  }
}

/**
 * Frames the current match. One that is too narrow for a name gets that beside it.
 * @param {CanvasRenderingContext2D} context
 * @param {number} fn
 * @param {Rectangle} rectangle
 */
export function drawTag(context, fn, { x, y, width, height }) {
  context.fillStyle = context.strokeStyle = token('accent');
  context.lineWidth = 2;
  context.strokeRect(x + 1, y + 1, Math.max(1, width - 3), height - 2);
  if (width > 60) return;
  const name = fitted(context, nameOf(fn), 300);
  const size = widthOf(context, name) + 10;
  const left = x > size ? x - size : x + Math.max(3, width);
  context.fillRect(left, y, size, height);
  context.fillStyle = token('panel');
  context.fillText(name, left + 5, y + height / 2 + 0.5);
}

/** @type {Map<string, number>} */
const widths = new Map();

/**
 * Each step of a zoom writes the same names again, and measuring them is much of its cost.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 */
function widthOf(context, text) {
  if (widths.size > 50_000) widths.clear();
  if (!widths.has(text)) widths.set(text, context.measureText(text).width);
  return widths.get(text) ?? 0;
}

/**
 * Cuts text to a width.
 * @param {CanvasRenderingContext2D} context
 * @param {string} text
 * @param {number} width
 */
function fitted(context, text, width) {
  let shown = text.slice(0, 400);
  let length = shown.length;
  for (let needed; length > 0 && (needed = widthOf(context, shown)) > width; shown = `${text.slice(0, length)}…`) {
    length = Math.min(length - 1, Math.floor((length * width) / needed));
  }
  return length > 0 ? shown : '';
}

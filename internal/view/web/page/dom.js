// Elements are built from nodes and text only, so nothing in a profile can become markup.

/** @typedef {Node | string | boolean | 0 | null | undefined} Child */

/** @param {Child[]} children */
const present = (children) => /** @type {(Node | string)[]} */ (children.filter(Boolean));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Partial<Omit<HTMLElementTagNameMap[Tag], 'innerHTML' | 'outerHTML'>>} [properties] or class names
 * @param {Child[]} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function el(tag, properties = {}, ...children) {
  const element = document.createElement(tag);
  Object.assign(element, typeof properties === 'string' ? { className: properties } : properties);
  element.append(...present(children));
  return element;
}

/**
 * @param {HTMLElement} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(...present(children));
}

/**
 * @template {HTMLElement} T
 * @param {T} element
 * @param {Partial<CSSStyleDeclaration>} style
 */
export function styled(element, style) {
  Object.assign(element.style, style);
  return element;
}

/**
 * @param {string} symbol
 * @param {string} label
 * @param {string} key that does the same
 * @param {() => void} onclick
 */
export const iconButton = (symbol, label, key, onclick) => el('button', { className: 'icon', ariaLabel: label, title: `${label} (${key})`, onclick }, symbol);

/**
 * @param {string} figure
 * @param {string} share
 * @param {number} fraction the length of the bar
 */
export const overBar = (figure, share, fraction) =>
  el('span', 'amount', fraction > 0.02 && styled(el('i'), { width: `${100 * Math.min(1, fraction)}%` }), el('span', {}, figure), el('span', 'share', share));

/**
 * @param {string} label
 * @param {string} value
 * @param {string} note
 * @param {boolean} [warns]
 */
export const tile = (label, value, note, warns) => el('div', warns ? 'tile warns' : 'tile', el('span', {}, label), el('p', {}, el('b', {}, value), ' ', el('span', {}, note)));

/**
 * Names the page, and returns its header.
 * @param {string} title
 * @param {string} inFull
 * @param {Child[]} controls
 */
export function pageHeader(title, inFull, ...controls) {
  document.title = `${title} – jsprof`;
  return el('header', 'top', el('span', 'logo', el('i'), el('i'), el('i')), el('h1', { title: inFull }, title), ...controls);
}

/**
 * @param {number} value
 * @param {number} low
 * @param {number} high
 */
export const clamp = (value, low, high) => Math.max(low, Math.min(high, value));

/** @param {string} name a custom property of the style sheet */
export const token = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/**
 * Sizes a canvas for the screen's density and clears it.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function surface(canvas, width, height) {
  const size = { width: Math.round(width * devicePixelRatio), height: Math.round(height * devicePixelRatio) };
  if (canvas.width !== size.width || canvas.height !== size.height) Object.assign(canvas, size);
  styled(canvas, { width: `${width}px`, height: `${height}px` });
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
  context.reset();
  context.scale(devicePixelRatio, devicePixelRatio);
  context.font = `11.5px ${token('sans')}`;
  context.textBaseline = 'middle';
  return context;
}

/**
 * Follows the pointer from a press to its release. A press that stays put is a click.
 * @param {PointerEvent} press
 * @param {(event: PointerEvent) => void} onMove
 * @param {() => void} onClick
 */
export function drag(press, onMove, onClick) {
  if (press.button !== 0) return;
  const done = new AbortController();
  let moved = false;
  const move = (/** @type {PointerEvent} */ event) => {
    moved ||= Math.hypot(event.clientX - press.clientX, event.clientY - press.clientY) > 3;
    if (moved) onMove(event);
  };
  const release = (/** @type {PointerEvent} */ event) => {
    done.abort();
    if (!moved && !clickedTwice && event.type === 'pointerup') onClick();
  };
  addEventListener('pointermove', move, done);
  addEventListener('pointerup', release, done);
  addEventListener('pointercancel', release, done);
}

/** @type {(() => void) | undefined} */
let afterSecondClick;
let clickedTwice = false;

/**
 * Says what happens if the current click becomes a double-click. The first may have
 * opened the drawer or moved what it chose, so the second counts wherever it lands.
 * @param {() => void} action
 */
export function onSecondClick(action) {
  afterSecondClick = action;
}

addEventListener('mousedown', (event) => {
  clickedTwice = event.detail === 2 && afterSecondClick !== undefined;
  if (clickedTwice) event.preventDefault();
  else afterSecondClick = undefined;
}, true);
addEventListener('mouseup', () => clickedTwice && afterSecondClick?.(), true);
addEventListener('click', (event) => clickedTwice && event.detail === 2 && event.stopPropagation(), true);

const tooltip = document.body.appendChild(el('div', { className: 'tooltip', role: 'tooltip', hidden: true }));

/**
 * @param {MouseEvent} at
 * @param {Child[]} content
 */
export function showTooltip(at, content) {
  fill(tooltip, ...content);
  tooltip.hidden = false;
  const { width, height } = tooltip.getBoundingClientRect();
  const below = at.clientY + 18 + height < innerHeight;
  styled(tooltip, {
    left: `${clamp(at.clientX + 12, 4, innerWidth - width - 8)}px`,
    top: `${below ? at.clientY + 18 : at.clientY - height - 10}px`,
  });
}

export function hideTooltip() {
  tooltip.hidden = true;
}

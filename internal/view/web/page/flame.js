// One flame graph on a canvas: drawing, pointing, zooming and the keyboard.
import { backdrop, grey, isDark } from './colors.js';
import { clamp, drag, el, fill, hideTooltip, showTooltip, styled, surface, token } from './dom.js';
import { baseName, matches, nameOf, placeOf } from './profile.js';
import { changeDetector, redraw, state } from './state.js';
import { ticks } from './units.js';

/** @import { Layout } from './answers.js' */

/**
 * @typedef {object} Style
 * @property {(layout: Layout, box: number) => import('./colors.js').Tint} tint
 * @property {(layout: Layout, box: number) => import('./dom.js').Child[]} describe
 * @property {(left: number, right: number) => void} onZoom gets fractions of the graph's width
 * @property {(fn: number) => void} onSelect
 * @property {(fn: number) => void} [onOpen] takes the place of zooming to a box
 * @property {boolean} [upward] puts the root at the bottom
 * @property {boolean} [ignoresSearch]
 * @property {boolean} [axis] puts times above the graph
 */

const rowHeight = 20;
const narrowestWindow = 1e-9;

export class Flame {
  #canvas = el('canvas');
  #outline = el('div', { className: 'outline', hidden: true });
  #spacer = el('div', 'spacer', this.#canvas, this.#outline);
  #announcer = el('div', { className: 'unseen', ariaLive: 'polite' });
  #changed = changeDetector();
  #style;
  /** @type {Layout | undefined} */
  #layout;
  /** The first box of each row, and the end of the last. */
  #rows = [0];
  #left = 0;
  #right = 1;
  /** The point that the pointer or the keyboard chose, which outlives a new layout. */
  #cursor = { depth: -1, x: 0 };
  element = el('div', { className: 'flame', tabIndex: 0, role: 'application', onscroll: redraw }, this.#spacer, this.#announcer);

  /**
   * @param {string} label
   * @param {Style} style
   */
  constructor(label, style) {
    this.#style = style;
    this.element.ariaLabel = label;
    this.element.onkeydown = (event) => this.#onKey(event);
    this.element.addEventListener('wheel', (event) => this.#onWheel(event), { passive: false });
    this.#canvas.onpointerdown = (event) => this.#onPress(event);
    this.#canvas.ondblclick = (event) => this.#zoomTo(this.#boxUnder(event));
    this.#canvas.onpointermove = (event) => this.#hover(event.buttons ? -1 : this.#boxUnder(event), event);
    this.#canvas.onpointerleave = (event) => this.#hover(-1, event);
  }

  /** How many rows to ask for: those on screen and some more, in steps, so that scrolling seldom asks again. */
  get rowsWanted() {
    const { scrollTop, scrollHeight, clientHeight } = this.element;
    const reach = this.#style.upward ? scrollHeight - scrollTop : scrollTop + clientHeight;
    return Math.ceil((reach / rowHeight + 4) / 20) * 20;
  }

  get #top() {
    return this.#style.axis ? 22 : 0;
  }

  /**
   * @param {Layout} layout
   * @param {number} left
   * @param {number} right
   */
  render(layout, left, right) {
    const { element } = this;
    if (layout !== this.#layout) {
      const fromBottom = element.scrollHeight - element.clientHeight - element.scrollTop;
      this.#layout = layout;
      this.#rows = [];
      layout.depth.forEach((depth, box) => (this.#rows[depth] ??= box));
      this.#rows.push(layout.depth.length);
      // A row can lie wholly outside the window while a deeper one does not.
      for (let depth = this.#rows.length - 2; depth >= 0; depth--) this.#rows[depth] ??= this.#rows[depth + 1];
      this.#spacer.style.height = `${this.#top + layout.rows * rowHeight}px`;
      if (this.#style.upward) element.scrollTop = element.scrollHeight - element.clientHeight - fromBottom;
    }
    [this.#left, this.#right] = [left, right];
    const { clientWidth, clientHeight, scrollTop } = element;
    const look = [state.color, state.search, state.fn, isDark(), devicePixelRatio];
    if (this.#changed(layout, left, right, clientWidth, clientHeight, scrollTop, this.#cursor, ...look)) {
      this.#outline.hidden = true;
      this.#draw(layout, clientWidth, clientHeight);
    }
  }

  /** Converts between a depth and a row counted from the top, either way. @param {number} n */
  #flip(n) {
    const rows = Math.max(this.#layout?.rows ?? 0, this.element.clientHeight / rowHeight);
    return this.#style.upward ? rows - 1 - n : n;
  }

  /**
   * @param {Layout} layout
   * @param {number} width
   * @param {number} height
   */
  #draw(layout, width, height) {
    const context = surface(this.#canvas, width, height);
    const [ink, faint, accent, panel] = ['ink', 'faint', 'accent', 'panel'].map(token);
    const found = state.search && !this.#style.ignoresSearch ? matches(state.search) : undefined;
    const [current, dark, rectOf] = [this.#current(), isDark(), this.#geometry(layout)];
    for (let depth = 0; depth < this.#rows.length - 1; depth++) {
      const y = rectOf.top(depth);
      if (y < -rowHeight || y > height) continue;
      for (let painted = 0, box = this.#rows[depth]; box < this.#rows[depth + 1]; box++) {
        const left = rectOf.edge(layout.x[box]);
        const full = rectOf.edge(layout.x[box] + layout.size[box]) - left;
        const fn = layout.fn[box];
        // A box narrower than a pixel gets one that is free, or any if it was searched for.
        if (!full && (left === 0 || (left < painted && !found?.[fn]))) continue;
        const size = full > 2 ? full - 1 : Math.max(full, 1 / devicePixelRatio);
        painted = left + size;
        const dimmed = fn < 0 || (found && !found[fn]);
        if (dimmed) context.globalAlpha = 0.4;
        context.fillStyle = backdrop(dimmed ? grey : this.#style.tint(layout, box), (fn * 7) & 3, dark);
        context.fillRect(left, y, size, rowHeight - 1);
        if (size > 3) {
          context.fillStyle = ink;
          if (size > 28 && fn >= 0) drawLabel(context, fn, left + 4, y + rowHeight / 2, size - 8);
          if (size > 100 && fn < 0) context.fillText('smaller calls', left + 4, y + rowHeight / 2);
          if (layout.inlined[box] >= 50) markInlined(context, left, y, size);
        }
        if (dimmed || size > 3) context.globalAlpha = 1;
        if (fn === state.fn && fn > 0) {
          context.strokeStyle = accent;
          const line = (context.lineWidth = box === current ? 2 : 1);
          context.strokeRect(left + line / 2, y + line / 2, Math.max(0, size - line), rowHeight - 1 - line);
        }
      }
    }
    if (!this.#style.axis) return;
    context.fillStyle = panel;
    context.fillRect(0, 0, width, this.#top);
    context.fillStyle = faint;
    for (const { x, label } of ticks(this.#left * layout.width, this.#right * layout.width, width)) {
      context.fillRect(Math.round(x), 6, 1, this.#top - 8);
      context.fillText(label, x + 5, 12);
    }
  }

  /**
   * Returns functions that place weights and depths on the canvas, on whole pixels of the screen.
   * @param {Layout} layout
   */
  #geometry(layout) {
    const { clientWidth, scrollTop } = this.element;
    const [from, density] = [this.#left * layout.width, devicePixelRatio];
    const scale = clientWidth / ((this.#right - this.#left) * layout.width);
    const [first, second] = [this.#flip(0), this.#flip(1)];
    return {
      edge: (/** @type {number} */ x) => clamp(Math.round((x - from) * scale * density) / density, 0, clientWidth + 1),
      top: (/** @type {number} */ depth) => Math.round(this.#top + (first + depth * (second - first)) * rowHeight - scrollTop),
    };
  }

  /**
   * Returns the last box of a row that starts at or before x, or the index before the row.
   * @param {number} depth
   * @param {number} x
   */
  #boxBefore(depth, x) {
    let [low, high] = [this.#rows[depth], this.#rows[depth + 1]];
    while (low < high) {
      const middle = (low + high) >> 1;
      if ((this.#layout?.x[middle] ?? 0) <= x) low = middle + 1;
      else high = middle;
    }
    return low - 1;
  }

  /**
   * @param {number} depth
   * @param {number} x
   */
  #boxAt(depth, x) {
    const [layout, box] = [this.#layout, this.#boxBefore(depth, x)];
    return layout?.depth[box] === depth && x < layout.x[box] + layout.size[box] ? box : -1;
  }

  #current() {
    return this.#boxAt(this.#cursor.depth, this.#cursor.x);
  }

  /** @param {MouseEvent} event */
  #fractionAt(event) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    return this.#left + ((event.clientX - left) / width) * (this.#right - this.#left);
  }

  /** @param {MouseEvent} event */
  #boxUnder(event) {
    const y = event.clientY - this.#canvas.getBoundingClientRect().top - this.#top;
    const depth = Math.round(this.#flip((y + this.element.scrollTop) / rowHeight - 0.4999));
    return y < 0 ? -1 : this.#boxAt(depth, this.#fractionAt(event) * (this.#layout?.width ?? 0));
  }

  /**
   * @param {number} box
   * @param {MouseEvent} event
   */
  #hover(box, event) {
    const layout = this.#layout;
    this.#outline.hidden = box < 0;
    this.#canvas.style.cursor = box < 0 ? '' : 'pointer';
    if (box < 0 || !layout) return hideTooltip();
    const { edge, top } = this.#geometry(layout);
    const [left, right] = [edge(layout.x[box]), edge(layout.x[box] + layout.size[box])];
    styled(this.#outline, { left: `${left}px`, width: `${right - left - 1}px`, top: `${top(layout.depth[box]) + this.element.scrollTop}px`, height: `${rowHeight - 1}px` });
    showTooltip(event, this.#style.describe(layout, box));
  }

  /** @param {number} box */
  #select(box) {
    const layout = this.#layout;
    if (!layout || box < 0 || box >= layout.x.length) return;
    this.#cursor = { depth: layout.depth[box], x: layout.x[box] + layout.size[box] / 2 };
    fill(this.#announcer, ...this.#style.describe(layout, box));
    this.#style.onSelect(Math.max(0, layout.fn[box]));
  }

  /**
   * @param {number} left
   * @param {number} size
   */
  #show(left, size) {
    size = clamp(size, narrowestWindow, 1);
    left = clamp(left, 0, 1 - size);
    [this.#left, this.#right] = [left, Math.min(1, left + size)];
    hideTooltip();
    this.#style.onZoom(this.#left, this.#right);
  }

  /** @param {number} box -1 for the whole graph */
  #zoomTo(box) {
    const layout = this.#layout;
    if (!layout || box < 0) this.#show(0, 1);
    else if (this.#style.onOpen && layout.fn[box] > 0) this.#style.onOpen(layout.fn[box]);
    else this.#show(layout.x[box] / layout.width, layout.size[box] / layout.width);
  }

  /**
   * @param {number} around
   * @param {number} factor
   */
  #scale(around, factor) {
    this.#show(around - (around - this.#left) * factor, (this.#right - this.#left) * factor);
  }

  /** @param {number} screens */
  #pan(screens) {
    const size = this.#right - this.#left;
    this.#show(this.#left + screens * size, size);
  }

  /** @param {PointerEvent} press */
  #onPress(press) {
    let last = press;
    const move = (/** @type {PointerEvent} */ event) => {
      this.element.scrollTop -= event.clientY - last.clientY;
      this.#pan((last.clientX - event.clientX) / this.element.clientWidth);
      last = event;
    };
    drag(press, move, () => this.#select(this.#boxUnder(press)));
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    if (event.ctrlKey || event.metaKey) this.#scale(this.#fractionAt(event), 2 ** (clamp(event.deltaY, -30, 30) / 50));
    else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.#pan(event.deltaX / this.element.clientWidth);
    else return;
    event.preventDefault();
  }

  /**
   * Returns the box that an arrow key leads to, or -1.
   * @param {Layout} layout
   * @param {string} key
   */
  #neighbour(layout, key) {
    const box = this.#current();
    if (box < 0) return Math.max(0, this.#boxAt(0, this.#left * layout.width));
    const depth = layout.depth[box];
    if (key === 'ArrowLeft' || key === 'ArrowRight') {
      const next = box + (key === 'ArrowLeft' ? -1 : 1);
      return layout.depth[next] === depth ? next : -1;
    }
    if ((key === 'ArrowUp') !== Boolean(this.#style.upward)) return this.#boxAt(depth - 1, this.#cursor.x);
    const child = this.#boxBefore(depth + 1, layout.x[box] - 0.5) + 1;
    return layout.depth[child] === depth + 1 && layout.x[child] < layout.x[box] + layout.size[box] ? child : -1;
  }

  /** @param {number} depth */
  #reveal(depth) {
    const y = this.#flip(depth) * rowHeight;
    this.element.scrollTop = clamp(this.element.scrollTop, y + this.#top + rowHeight - this.element.clientHeight, y);
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const layout = this.#layout;
    if (!layout || event.ctrlKey || event.metaKey || event.altKey) return;
    const middle = (this.#left + this.#right) / 2;
    if (event.key.startsWith('Arrow')) {
      this.#select(this.#neighbour(layout, event.key));
      this.#reveal(this.#cursor.depth);
    } else if (event.key === 'Enter') this.#zoomTo(this.#current());
    else if (['w', '+', '='].includes(event.key)) this.#scale(middle, 2 / 3);
    else if (['s', '-'].includes(event.key)) this.#scale(middle, 3 / 2);
    else if (['a', 'd'].includes(event.key)) this.#pan(event.key === 'a' ? -0.2 : 0.2);
    else return;
    event.preventDefault();
  }
}

/**
 * Draws the dashed top edge that says that no real call lies between a box and its caller.
 * @param {CanvasRenderingContext2D} context
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function markInlined(context, x, y, width) {
  context.globalAlpha = 0.6;
  for (let at = 0; at < width; at += 6) context.fillRect(x + at, y, Math.min(3, width - at), 1.5);
}

/**
 * Writes a function's name and, if there is room, its place.
 * @param {CanvasRenderingContext2D} context
 * @param {number} fn
 * @param {number} x
 * @param {number} y
 * @param {number} width
 */
function drawLabel(context, fn, x, y, width) {
  const [name, place] = [fitted(context, nameOf(fn), width), width > 100 ? placeOf(fn, undefined, baseName) : ''];
  context.fillText(name, x, y);
  if (!place) return;
  const indent = context.measureText(name).width + 8;
  context.globalAlpha *= 0.55;
  if (indent + context.measureText(place).width <= width) context.fillText(place, x + indent, y);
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
  for (let needed; length > 0 && (needed = context.measureText(shown).width) > width; shown = `${text.slice(0, length)}…`) {
    length = Math.min(length - 1, Math.floor((length * width) / needed));
  }
  return length > 0 ? shown : '';
}

// One flame graph on a canvas: drawing, pointing, zooming and the keyboard.
import { backdrop, grey } from './colors.js';
import { clamp, drag, el, fill, hideTooltip, onSecondClick, showTooltip, styled, surface, token } from './dom.js';
import { bind } from './keys.js';
import { drawLabel, drawTag, markEdge } from './labels.js';
import { Scroll } from './scroll.js';
import { matches } from './search.js';
import { changeDetector, redraw, state } from './state.js';
import { isDark } from './theme.js';
import { ticks } from './units.js';

/** @import { Layout, Match } from './answers.js' */

/** @typedef {{level: number, x: number}} Cursor a point of a graph, which outlives a new layout and folding */

/**
 * @typedef {object} Sight
 * @property {number} left in fractions of the graph's width
 * @property {number} right
 * @property {Cursor} [cursor]
 * @property {Match} [match] is marked, however narrow it is
 */

/**
 * @typedef {object} Style
 * @property {(layout: Layout, box: number) => import('./colors.js').Tint} tint
 * @property {(layout: Layout, box: number) => import('./dom.js').Child[]} describe
 * @property {boolean} [upward] puts the root at the bottom
 * @property {boolean} [ignoresSearch]
 * @property {boolean} [axis] puts times above the graph
 */

/**
 * @typedef {object} Actions
 * @property {(left: number, right: number, gesture?: unknown) => void} zoom
 * @property {(fn: number, cursor: Cursor) => void} select
 * @property {(layout: Layout, box: number) => void} open gets -1 for no box
 */

const rowHeight = 20;
const narrowestWindow = 1e-9;

/** @returns {Cursor | undefined} */
export const currentCursor = () => (state.level ? { level: state.level - 1, x: state.at } : undefined);

/** Returns the change of state that puts the cursor somewhere. @param {Cursor} cursor */
export const cursorChange = ({ level, x }) => ({ level: level + 1, at: x });

export class Flame {
  #canvas = el('canvas');
  #outline = el('div', { className: 'outline', hidden: true });
  #spacer = el('div', 'spacer', this.#canvas, this.#outline);
  #announcer = el('div', { className: 'unseen', ariaLive: 'polite' });
  #changed = changeDetector();
  #style;
  #actions;
  #scroll;
  /** @type {Layout | undefined} */
  #layout;
  /** The first box of each row, and the end of the last. */
  #rows = [0];
  /** @type {Sight} */
  #sight = { left: 0, right: 1 };
  /** Set by a selection, whose box must not end up behind the drawer that it opens. */
  #revealing = false;
  /** The legend grows with the rows and takes from their height, which must not make them fewer again. */
  #tallest = 0;
  element = el('div', { className: 'flame', tabIndex: 0, role: 'application' }, this.#spacer, this.#announcer);

  /**
   * @param {string} label
   * @param {import('./scroll.js').Position} position
   * @param {Style} style
   * @param {Actions} actions
   */
  constructor(label, position, style, actions) {
    this.#style = style;
    this.#actions = actions;
    this.#scroll = new Scroll(this.element, position, style.upward);
    this.element.ariaLabel = label;
    new ResizeObserver(redraw).observe(this.element, { box: 'border-box' });
    this.element.onkeydown = bind(this.#keys());
    this.element.addEventListener('wheel', (event) => this.#onWheel(event), { passive: false });
    this.#canvas.onpointerdown = (event) => this.#onPress(event);
    this.#canvas.onpointermove = (event) => this.#hover(event.buttons ? -1 : this.#boxUnder(event), event);
    this.#canvas.onpointerleave = (event) => this.#hover(-1, event);
  }

  /**
   * How many rows to ask for: those on screen and some more, in steps, so that scrolling seldom asks again.
   * @param {number} [level] to land on
   */
  rowsWanted(level = 0) {
    this.#tallest = Math.max(this.#tallest, this.element.clientHeight);
    const reach = (this.#scroll.position ?? level * rowHeight) + this.#tallest;
    return Math.ceil((reach / rowHeight + 4) / 20) * 20;
  }

  get #top() {
    return this.#style.axis ? 22 : 0;
  }

  get #size() {
    return this.#sight.right - this.#sight.left;
  }

  /**
   * @param {Layout} layout
   * @param {Sight} sight
   */
  render(layout, sight) {
    if (layout !== this.#layout) {
      this.#layout = layout;
      this.#rows = [];
      layout.depth.forEach((depth, box) => (this.#rows[depth] ??= box));
      this.#rows.push(layout.depth.length);
      // A row can lie wholly outside the window while a deeper one does not.
      for (let depth = this.#rows.length - 2; depth >= 0; depth--) this.#rows[depth] ??= this.#rows[depth + 1];
    }
    this.#sight = sight;
    const { left, right, match } = sight;
    this.#spacer.style.height = `${this.#top + Math.max(layout.rows, match ? match.level + 1 : 0) * rowHeight}px`;
    const current = this.#current();
    const row = { start: (match?.level ?? layout.depth[current] ?? 0) * rowHeight, size: rowHeight, room: this.element.clientHeight - this.#top };
    this.#scroll.land(row);
    if (this.#revealing && current >= 0) this.#scroll.reveal(row);
    this.#revealing = false;
    const { clientWidth, clientHeight, scrollTop } = this.element;
    const look = [state.color, state.search, state.fn, isDark(), devicePixelRatio];
    if (this.#changed(layout, left, right, clientWidth, clientHeight, scrollTop, current, match, ...look)) {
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
    const found = this.#style.ignoresSearch ? undefined : matches();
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
          context.globalAlpha = dimmed ? 0.72 : 1;
          if (size > 28) drawLabel(context, layout, box, { x: left + 4, y: y + rowHeight / 2, width: size - 8 });
          markEdge(context, layout, box, { x: left, y, width: size, height: rowHeight - 1 });
        }
        if (dimmed || size > 3) context.globalAlpha = 1;
        if (fn === state.fn && fn > 0) {
          context.strokeStyle = accent;
          const line = (context.lineWidth = box === current ? 2 : 1);
          context.strokeRect(left + line / 2, y + line / 2, Math.max(0, size - line), rowHeight - 1 - line);
        }
      }
    }
    const { match } = this.#sight;
    if (match) {
      const x = rectOf.edge(match.x);
      drawTag(context, match.fn, { x, y: rectOf.top(match.level), width: rectOf.edge(match.x + match.size) - x, height: rowHeight - 1 });
    }
    if (!this.#style.axis) return;
    context.fillStyle = panel;
    context.fillRect(0, 0, width, this.#top);
    context.fillStyle = faint;
    for (const { x, label } of ticks(this.#sight.left * layout.width, this.#sight.right * layout.width, width)) {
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
    const [from, density] = [this.#sight.left * layout.width, devicePixelRatio];
    const scale = clientWidth / (this.#size * layout.width);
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

  /** Returns the box at the cursor, which may be the chain that it is folded into. */
  #current() {
    const [levels, { cursor }] = [this.#layout?.level, this.#sight];
    if (!cursor || !levels) return cursor ? this.#boxAt(cursor.level, cursor.x) : -1;
    for (let depth = Math.min(cursor.level, this.#rows.length); depth >= 0; depth--) {
      const box = this.#boxAt(depth, cursor.x);
      if (levels[box] <= cursor.level) return box;
    }
    return -1;
  }

  /** @param {MouseEvent} event */
  #fractionAt(event) {
    const { left, width } = this.#canvas.getBoundingClientRect();
    return this.#sight.left + ((event.clientX - left) / width) * this.#size;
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
    this.#revealing = true;
    fill(this.#announcer, ...this.#style.describe(layout, box));
    this.#actions.select(Math.max(0, layout.fn[box]), { level: (layout.level ?? layout.depth)[box], x: layout.x[box] + Math.floor(layout.size[box] / 2) });
  }

  /**
   * @param {number} left
   * @param {number} size
   * @param {unknown} gesture
   */
  #show(left, size, gesture) {
    size = clamp(size, narrowestWindow, 1);
    left = clamp(left, 0, 1 - size);
    hideTooltip();
    this.#actions.zoom(left, Math.min(1, left + size), gesture);
  }

  /** @param {number} box */
  #open(box) {
    hideTooltip();
    if (this.#layout) this.#actions.open(this.#layout, box);
  }

  /**
   * @param {number} factor
   * @param {number} [around]
   */
  #scale(factor, around = this.#sight.left + this.#size / 2) {
    this.#show(around - (around - this.#sight.left) * factor, this.#size * factor, 'zoom');
  }

  /**
   * @param {number} screens
   * @param {unknown} [gesture]
   */
  #pan(screens, gesture = 'zoom') {
    this.#show(this.#sight.left + screens * this.#size, this.#size, gesture);
  }

  /** @param {PointerEvent} press */
  #onPress(press) {
    let last = press;
    const move = (/** @type {PointerEvent} */ event) => {
      this.#scroll.by(last.clientY - event.clientY);
      this.#pan((last.clientX - event.clientX) / this.element.clientWidth, press);
      last = event;
    };
    drag(press, move, () => {
      const box = this.#boxUnder(press);
      this.#select(box);
      onSecondClick(() => this.#open(box < 0 ? -1 : this.#current()));
    });
  }

  /** @param {WheelEvent} event */
  #onWheel(event) {
    if (event.ctrlKey || event.metaKey) this.#scale(2 ** (clamp(event.deltaY, -30, 30) / 50), this.#fractionAt(event));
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
    if (box < 0) return Math.max(0, this.#boxAt(0, this.#sight.left * layout.width));
    const depth = layout.depth[box];
    if (key === 'ArrowLeft' || key === 'ArrowRight') {
      const next = box + (key === 'ArrowLeft' ? -1 : 1);
      return layout.depth[next] === depth ? next : -1;
    }
    if ((key === 'ArrowUp') !== Boolean(this.#style.upward)) return this.#boxAt(depth - 1, layout.x[box]);
    const child = this.#boxBefore(depth + 1, layout.x[box] - 0.5) + 1;
    return layout.depth[child] === depth + 1 && layout.x[child] < layout.x[box] + layout.size[box] ? child : -1;
  }

  #keys() {
    const arrows = ['ArrowLeft', 'ArrowRight', 'ArrowUp', 'ArrowDown'].map((key) => [key, () => this.#layout && this.#select(this.#neighbour(this.#layout, key))]);
    const [closer, further] = [() => this.#scale(2 / 3), () => this.#scale(3 / 2)];
    return {
      ...Object.fromEntries(arrows),
      Enter: () => this.#open(this.#current()),
      w: closer, '+': closer, '=': closer, s: further, '-': further,
      a: () => this.#pan(-0.2),
      d: () => this.#pan(0.2),
    };
  }
}

// Ties a scrolling element to a field of the state.
import { clamp } from './dom.js';
import { changeDetector, landing, redraw, state, steps, update } from './state.js';

/** @typedef {'top' | 'list' | 'callers' | 'callees'} Position */
/** @typedef {{start: number, size: number, room: number}} Extent where something lies, and how much can be seen at once */

export class Scroll {
  #element;
  #field;
  #upward;
  #changed = changeDetector();
  /** Where the element was last left, by which the user's scrolling is told from the page's own. */
  #left = 0;

  /**
   * @param {HTMLElement} element
   * @param {Position} field
   * @param {boolean} [upward] counts from the bottom
   */
  constructor(element, field, upward = false) {
    this.#element = element;
    this.#field = field;
    this.#upward = upward;
    element.onscroll = () => (element.offsetParent && element.scrollTop !== this.#left ? this.#note() : redraw());
  }

  /** The position that the state has, unless it leaves that to the view. */
  get position() {
    return state[this.#field] === landing ? undefined : state[this.#field];
  }

  /** Converts between a position and a scrollTop, either way. @param {number} y */
  #flip(y) {
    return this.#upward ? this.#element.scrollHeight - this.#element.clientHeight - y : y;
  }

  #note() {
    this.#left = this.#element.scrollTop;
    const position = Math.max(0, Math.round(this.#flip(this.#left)));
    this.#hasMoved(position);
    if (position !== this.position) update({ [this.#field]: position });
  }

  /** @param {number} position */
  #hasMoved(position) {
    return this.#changed(position, steps, this.#element.scrollHeight, this.#element.clientHeight);
  }

  /**
   * Goes to the state's position, once the content has its height. If there is none, it shows what is selected.
   * @param {Extent} [selected]
   */
  land({ start, size, room } = { start: 0, size: 0, room: 0 }) {
    const position = this.position ?? (start + 3 * size <= room ? 0 : start - room / 3);
    if (!this.#hasMoved(position)) return;
    this.#element.scrollTop = this.#flip(position);
    this.#left = this.#element.scrollTop;
  }

  /**
   * Scrolls no further than it takes to show something, and stays there.
   * @param {Extent} extent
   */
  reveal({ start, size, room }) {
    this.#element.scrollTop = this.#flip(clamp(this.#flip(this.#element.scrollTop), start + size - room, start));
    this.#note();
  }

  /** @param {number} pixels downward */
  by(pixels) {
    this.#element.scrollTop += pixels;
    this.#note();
  }
}

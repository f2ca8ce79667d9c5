// A flame graph that fills a view: its zoom, selected box, folding and search are the page's state.
import { exported, Feed } from './api.js';
import { el, fill, iconButton } from './dom.js';
import { currentCursor, cursorChange, Flame } from './flame.js';
import { weight } from './profile.js';
import { digitsOf, matches, matchesIn } from './search.js';
import { changeDetector, keep, landing, navigate, redraw, state } from './state.js';
import { count, percent } from './units.js';

/** @import { Layout, Match, Matches } from './answers.js' */
/** @import { Query } from './api.js' */
/** @import { State } from './state.js' */

/**
 * Where the state keeps the part of a graph that is on screen, in fractions of its width.
 * @typedef {object} Lens
 * @property {() => {left: number, right: number}} get
 * @property {(left: number, right: number) => Partial<State>} set
 */

/** @type {Lens} */
const fractions = { get: () => ({ left: state.left, right: state.right }), set: (left, right) => ({ left, right }) };

export const toggleFold = () => navigate({ fold: Number(!state.fold) });

/** @param {Match} match */
const selectionOf = ({ fn, level, x, size }) => ({ fn, ...cursorChange({ level, x: x + Math.floor(size / 2) }), top: landing });

export class Explorer {
  /** @type {Feed<Layout>} */
  #layouts = new Feed();
  /** @type {Feed<Matches>} */
  #searches = new Feed();
  #searchChanged = changeDetector();
  #finderChanged = changeDetector();
  /** @type {Matches | null | undefined} */
  #found;
  /** The index of the current match, or -1. */
  #index = -1;
  #width = 1;
  /**
   * What a key asked for before the matches had arrived.
   * @type {(() => void)[]}
   */
  #wishes = [];
  #flame;
  #lens;
  #timed;
  /** Says what the search found, and has buttons to step through that and to zoom out. */
  finder = el('span', 'finder');

  /**
   * @param {string} label
   * @param {import('./flame.js').Style} style
   * @param {Lens} [lens]
   */
  constructor(label, style, lens = fractions) {
    this.#lens = lens;
    this.#timed = Boolean(style.axis);
    this.#flame = new Flame(label, 'top', style, {
      zoom: (left, right, gesture) => this.#zoom(left, right, gesture),
      select: (fn, cursor) => navigate({ fn, ...cursorChange(cursor) }, 'select'),
      open: (layout, box) => this.#open(layout, box),
    });
    this.element = this.#flame.element;
  }

  /**
   * @param {number} left
   * @param {number} right
   * @param {unknown} [gesture]
   */
  #zoom(left, right, gesture) {
    navigate({ ...this.#lens.set(left, right), ...keep('level', 'at', 'top') }, gesture);
  }

  /**
   * @param {Layout} layout
   * @param {number} box
   */
  #open(layout, box) {
    const { left, right } = this.#lens.get();
    if (this.#index >= 0) this.zoomToMatch();
    else if (box < 0) this.#zoom(0, 1);
    else if (layout.chains[box] && layout.size[box] / layout.width > 0.9 * (right - left)) toggleFold();
    else this.#zoom(layout.x[box] / layout.width, (layout.x[box] + layout.size[box]) / layout.width);
  }

  /** @param {(boxes: Match[]) => void} action */
  #withMatches(action) {
    if (matches()) this.#wishes.push(() => this.#found?.count && action(this.#found.boxes));
    redraw();
  }

  zoomToMatch() {
    this.#withMatches((boxes) => {
      const match = boxes[Math.max(0, this.#index)];
      navigate({ ...this.#lens.set(match.x / this.#width, (match.x + match.size) / this.#width), ...selectionOf(match) });
    });
  }

  /** @param {number} step */
  stepMatch(step) {
    this.#withMatches((boxes) => {
      const match = boxes[this.#index < 0 ? 0 : (this.#index + step + boxes.length) % boxes.length];
      navigate({ ...(!this.#isInSight(match) && this.#lens.set(0, 1)), ...selectionOf(match) }, 'match');
    });
  }

  /** @param {Match} match */
  #isInSight({ x, size }) {
    const { left, right } = this.#lens.get();
    return x < right * this.#width && x + size > left * this.#width;
  }

  /** The current match is the selected box or, if none is selected, the widest in sight. @param {Match} match */
  #isCurrent(match) {
    const cursor = currentCursor();
    return this.#isInSight(match) && (!cursor || (match.level === cursor.level && match.x <= cursor.x && cursor.x < match.x + match.size));
  }

  /**
   * @param {string} path
   * @param {Query} selection
   * @returns {Layout | null | undefined}
   */
  render(path, selection) {
    const [sought, window] = [matches(), this.#lens.get()];
    if (!sought || !exported) this.#found = sought && this.#searches.get(path, { ...selection, sought: digitsOf(sought) });
    const rows = this.#flame.rowsWanted(state.level || this.#found?.boxes.find((match) => this.#isCurrent(match))?.level);
    // A search unfolds the graph, so that no match is hidden.
    const layout = this.#layouts.get(path, { ...selection, ...(!this.#timed && window), rows, fold: sought ? 0 : state.fold });
    if (!layout) return layout;
    if (exported && this.#searchChanged(sought, layout) && sought) this.#found = matchesIn(layout, sought, this.#timed);
    this.#width = layout.width;
    this.#index = this.#found?.boxes.findIndex((match) => this.#isCurrent(match)) ?? -1;
    this.#flame.render(layout, { ...window, cursor: currentCursor(), match: layout.level ? undefined : this.#found?.boxes[this.#index] });
    this.#renderFinder(layout, window.right - window.left < 1);
    if (this.#searches.fresh && this.#layouts.fresh && this.#wishes.length) {
      this.#wishes.shift()?.();
      redraw();
    }
    return layout;
  }

  /**
   * @param {Layout} layout
   * @param {boolean} zoomed
   */
  #renderFinder(layout, zoomed) {
    const found = this.#found;
    if (!this.#finderChanged(found, this.#index, zoomed)) return;
    const whole = found?.of ?? layout.weight;
    const least = exported && (layout.partial || layout.fn.includes(-1)) ? `${this.#timed ? 'about' : 'at least'} ` : '';
    const place = this.#index < 0 ? `${count(found?.count ?? 0)} in all` : `${this.#index + 1} of ${count(found?.count ?? 0)}`;
    fill(
      this.finder,
      found && el('span', 'status', found.count ? `Matches: ${least}${weight(found.weight, whole)}, ${percent(found.weight, whole)} · ${place}` : 'No match'),
      found?.count && iconButton('←', 'Previous match', 'Shift-N', () => this.stepMatch(-1)),
      found?.count && iconButton('→', 'Next match', 'N', () => this.stepMatch(1)),
      zoomed && el('button', { className: 'chip', onclick: () => this.#zoom(0, 1) }, 'Reset zoom'),
    );
  }
}

/**
 * Returns the parts of a view that shows a graph.
 * @param {() => Explorer} current
 */
export function graphControls(current) {
  const focus = () => current().element.focus();
  const box = el('input', { type: 'checkbox', onchange: toggleFold, onclick: (event) => event.detail && focus() });
  return {
    fold: el('label', { title: 'Fold long single chains of calls, and recursion (F)' }, box, 'Fold'),
    /** @param {boolean} folds whether this graph can */
    render: (folds) => Object.assign(box, { checked: folds && !matches() && state.fold > 0, disabled: !folds || Boolean(matches()) }),
    focus,
    keys: { f: toggleFold, n: (/** @type {KeyboardEvent} */ event) => current().stepMatch(event.shiftKey ? -1 : 1) },
    searchKeys: {
      ArrowDown: () => current().stepMatch(1),
      ArrowUp: () => current().stepMatch(-1),
      Enter() {
        current().zoomToMatch();
        focus();
      },
    },
  };
}

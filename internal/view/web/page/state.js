// The one owner of what is shown, selected and scrolled to. It lives in the URL's fragment and in the browser's history.

/** A scroll position that leaves it to the view to show what is selected. */
export const landing = -1;

const defaults = {
  view: 'overview',
  mode: 'merged',
  color: 'package',
  side: 'after',
  fold: 1,
  frames: '',
  value: '',
  theme: '',
  search: '',
  /** Selected tracks, separated by commas; empty for all. */
  threads: '',
  route: '',
  /** The selected time in nanoseconds; `to` is 0 when there is none. */
  from: 0,
  to: 0,
  /** The part of the flame graph on screen, in fractions of its width. */
  left: 0,
  right: 1,
  /** The selected box: its depth from 1 with nothing folded, and a weight or time within it. */
  level: 0,
  at: 0,
  /** Which of the graphs around a function the four fields above are about. */
  half: '',
  fn: 0,
  /** Whether the function's lists are shown at their full length. */
  all: 0,
  file: 0,
  line: 0,
  column: 0,
  /** The selected row from 1, in a table of other things than functions. */
  row: 0,
  sort: '',
  /** How far each part is scrolled: the view's main one, the list beside or below it, and the graphs around a function. */
  top: landing,
  list: landing,
  callers: landing,
  callees: landing,
};

/** @typedef {typeof defaults} State */
/** @typedef {keyof State} Field */

/** @type {Field[]} */
const inGraph = ['left', 'right', 'level', 'at', 'top'];
/** @type {Field[]} */
const inSelection = [...inGraph, 'row', 'callers', 'callees'];
/** @type {Field[]} */
const inFunction = ['all', 'file', 'line', 'column', 'callers', 'callees'];

/**
 * What loses its meaning when a field changes, and so goes back to its default.
 * @type {Partial<Record<Field, Field[]>>}
 */
const dependents = {
  view: [...inGraph, 'half', 'row', 'sort', 'list'],
  mode: inGraph,
  side: inGraph,
  half: ['left', 'right', 'level', 'at'],
  fold: ['top'],
  frames: [...inSelection, ...inFunction, 'fn', 'list'],
  value: [...inSelection, 'threads', 'list'],
  search: ['top', 'list'],
  threads: inSelection,
  route: inSelection,
  from: inSelection,
  to: inSelection,
  fn: inFunction,
  file: ['line', 'column', 'top'],
};

/** @returns {State} */
function fromURL() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.entries(defaults).map(([key, fallback]) => {
    const text = given.get(key);
    if (text === null || typeof fallback === 'string') return [key, text ?? fallback];
    return [key, Number.isFinite(Number(text)) ? Math.max(0, Number(text)) : fallback];
  });
  const read = /** @type {State} */ (Object.fromEntries(entries));
  if (read.to <= read.from) read.from = read.to = 0;
  if (read.right <= read.left || read.right > 1) [read.left, read.right] = [0, 1];
  return read;
}

export const state = fromURL();

function fragment() {
  const changed = Object.entries(state).filter(([key, value]) => value !== defaults[/** @type {Field} */ (key)]);
  return `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
}

/** The timer of a pause in writing the URL, since browsers throttle a page that does so on every frame of a drag. */
let pause = 0;

/**
 * The fragment before a step that the history does not have yet.
 * @type {string | undefined}
 */
let stepFrom;

function save() {
  if (stepFrom) {
    if (stepFrom !== (location.hash || '#')) history.replaceState(null, '', stepFrom);
    history.pushState(null, '', fragment());
    stepFrom = undefined;
  }
  if (pause || fragment() === (location.hash || '#')) return;
  history.replaceState(null, '', fragment());
  pause = setTimeout(() => {
    pause = 0;
    save();
  }, 350);
}

/**
 * Notes what is no step of the user's, such as a scroll position, within the current history entry.
 * @param {Partial<State>} change
 */
export function update(change) {
  Object.assign(state, change);
  redraw();
}

/** Counts the steps through the history, after each of which the scroll positions are set again. */
export let steps = 0;
/** @type {unknown} */
let lastGesture;

/**
 * Takes a step that Back undoes. What depends on a changed field is reset, unless the change gives it too.
 * @param {Partial<State>} change
 * @param {unknown} [gesture] makes one step of all that follow one another with the same value, as in a drag or in typing
 */
export function navigate(change, gesture) {
  const before = fragment();
  const changed = /** @type {Field[]} */ (Object.keys(change)).filter((field) => change[field] !== state[field]);
  Object.assign(state, pick(defaults, changed.flatMap((field) => dependents[field] ?? [])), change);
  if (fragment() !== before && (!gesture || gesture !== lastGesture)) {
    stepFrom ??= before;
    lastGesture = gesture;
  }
  steps++;
  redraw();
}

export function reload() {
  save();
  location.reload();
}

/**
 * @param {State} source
 * @param {Field[]} fields
 * @returns {Partial<State>}
 */
const pick = (source, fields) => Object.fromEntries(fields.map((field) => [field, source[field]]));

/** Returns the part of a change that keeps fields from being reset. @param {Field[]} fields */
export const keep = (...fields) => pick(state, fields);

addEventListener('popstate', () => {
  lastGesture = undefined;
  steps++;
  const restored = fromURL();
  // The theme is a preference, and no place to go back to.
  update({ ...restored, theme: state.theme || restored.theme });
});

let draw = () => {};
let scheduled = false;
let requests = 0;

function showBusy() {
  document.body.ariaBusy = String(scheduled || requests !== 0);
}

/** @param {() => void} drawPage */
export function onRedraw(drawPage) {
  draw = drawPage;
  redraw();
}

/** Draws before the next frame and not in it, so that requests leave at once. Parts that have not changed cost nothing. */
export function redraw() {
  if (scheduled) return;
  scheduled = true;
  queueMicrotask(() => {
    scheduled = false;
    draw();
    save();
    showBusy();
  });
  showBusy();
}

/**
 * Marks the page as busy until the work is done, then draws it again.
 * @param {Promise<unknown>} work
 */
export function redrawAfter(work) {
  requests++;
  showBusy();
  work.finally(() => {
    requests--;
    redraw();
  });
}

/**
 * Returns a function that says whether its arguments differ from the last call's.
 * @returns {(...inputs: unknown[]) => boolean}
 */
export function changeDetector() {
  /** @type {unknown[] | undefined} */
  let last;
  return (...inputs) => {
    const changed = !last || inputs.some((input, i) => input !== last?.[i]);
    last = inputs;
    return changed;
  };
}

// The view's state, which lives in the URL's fragment, and the loop that draws it.

const defaults = {
  view: 'overview',
  mode: 'merged',
  color: 'package',
  frames: '',
  theme: '',
  search: '',
  /** Selected tracks, separated by commas; empty for all. */
  threads: '',
  /** The selected time in nanoseconds; `to` is 0 when there is none. */
  from: 0,
  to: 0,
  /** The part of the flame graph on screen, in fractions of its width. */
  left: 0,
  right: 1,
  fn: 0,
  file: 0,
  line: 0,
  sort: '',
  side: 'after',
};

/** @typedef {typeof defaults} State */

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
  const changed = Object.entries(state).filter(([key, value]) => value !== defaults[/** @type {keyof State} */ (key)]);
  return `#${new URLSearchParams(changed.map(([key, value]) => [key, String(value)]))}`;
}

let saving = 0;

// Browsers throttle a page that rewrites its URL on every frame of a drag.
function saveSoon() {
  saving ||= setTimeout(() => {
    saving = 0;
    history.replaceState(null, '', fragment());
  }, 350);
}

/**
 * Changes the state within the current history entry.
 * @param {Partial<State>} change
 */
export function update(change) {
  Object.assign(state, change);
  saveSoon();
  redraw();
}

/**
 * Changes the state so that Back undoes it.
 * @param {Partial<State>} change
 */
export function navigate(change) {
  const before = fragment();
  Object.assign(state, change);
  if (fragment() !== before) {
    history.replaceState(null, '', before);
    history.pushState(null, '', fragment());
  }
  redraw();
}

addEventListener('popstate', () => {
  Object.assign(state, fromURL());
  redraw();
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

// Answers come from jsprof's server or, in an exported page, from the page itself.
import { redrawAfter, state } from './state.js';

/** @typedef {Record<string, string | number>} Query */

/**
 * @param {string} base64
 * @returns {Promise<Record<string, unknown>>}
 */
function unpack(base64) {
  const text = atob(base64);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream('gzip'))).json();
}

const packed = document.getElementById('answers')?.textContent;
const stored = packed ? await unpack(packed) : undefined;

/** An exported page holds answers about the whole profile, and none about a selection. */
export const exported = stored !== undefined;

/** The frames and the value that this page's answers are about. */
export const reading = { frames: state.frames, value: state.value };

/** Why answers have stopped coming, once they have. */
export let failure = '';

/**
 * @param {string} path
 * @param {Query} [query]
 * @returns {Promise<any>} null if there is no such thing, and undefined after a failure
 */
export async function ask(path, query) {
  if (stored) return (query?.fold && stored[`${path}/folded`]) || (stored[path] ?? null);
  const given = Object.entries({ ...query, ...reading }).filter(([, value]) => value);
  try {
    const response = await fetch(`api/${path}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`);
    if (response.ok) return await response.json();
    if (response.status === 404) return null;
    failure = await response.text();
  } catch {
    failure = 'jsprof view has stopped. Run it again and open the URL that it prints.';
  }
  const banner = /** @type {HTMLElement} */ (document.getElementById('failure'));
  Object.assign(banner, { textContent: failure, hidden: false });
  return undefined;
}

/**
 * Asks for what a page cannot start without. If that fails, only going back helps.
 * @param {string} path
 */
export const askFirst = async (path) => (await ask(path)) ?? new Promise(() => addEventListener('popstate', () => location.reload()));

/** @returns {Query} */
export function selection() {
  return { threads: state.threads, route: state.route, from: state.from, to: state.to };
}

/** Whether answers are about a part of the profile. */
export const isSelecting = () => !exported && Object.values(selection()).some(Boolean);

/**
 * Follows one question as it changes, with one request in flight at most.
 * @template T
 */
export class Feed {
  #asked = '';
  #path = '';
  #waiting = false;
  /** @type {T | null} */
  #answer = null;

  /** Whether `get` gave the answer to the very question that it was asked. */
  get fresh() {
    return !this.#waiting;
  }

  /**
   * Returns the latest answer for the path, which may be to an earlier query.
   * The page is drawn again when a newer one arrives.
   * @param {string} path
   * @param {Query} [query]
   * @returns {T | null | undefined} undefined while the first answer is on its way
   */
  get(path, query = selection()) {
    const question = JSON.stringify([path, exported ? query.fold : query]);
    if (question !== this.#asked && !this.#waiting) {
      this.#asked = question;
      this.#waiting = true;
      redrawAfter(
        ask(path, query).then((answer) => {
          this.#answer = answer;
          this.#path = path;
          this.#waiting = false;
        }),
      );
    }
    return path === this.#path ? this.#answer : undefined;
  }
}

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

export const frames = state.frames;

/** @param {string} message */
function showFailure(message) {
  const banner = /** @type {HTMLElement} */ (document.getElementById('failure'));
  banner.textContent = message;
  banner.hidden = !message;
}

/**
 * @param {string} path
 * @param {Query} [query]
 * @returns {Promise<any>} null if there is no answer
 */
export async function ask(path, query) {
  if (stored) return stored[path] ?? null;
  const given = Object.entries({ ...query, frames }).filter(([, value]) => value);
  try {
    const response = await fetch(`api/${path}?${new URLSearchParams(given.map(([key, value]) => [key, String(value)]))}`);
    showFailure(response.ok ? '' : await response.text());
    return response.ok ? await response.json() : null;
  } catch {
    showFailure('jsprof view has stopped. Run it again and open the URL that it prints.');
    return null;
  }
}

/** @returns {Query} */
export function selection() {
  return { threads: state.threads, from: state.from, to: state.to };
}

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

  /**
   * Returns the latest answer for the path, which may be to an earlier query.
   * The page is drawn again when a newer one arrives.
   * @param {string} path
   * @param {Query} [query]
   * @returns {T | null | undefined} undefined while the first answer is on its way
   */
  get(path, query = selection()) {
    const question = exported ? path : path + JSON.stringify(query);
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

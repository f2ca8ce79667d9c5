'use strict';
// The scripts that a thread has loaded. This module and those that it requires run in a
// context of their own, out of reach of what the program does to built-ins, and leave
// its RegExp.$1 alone.

const { applyEdits, isEdited, original } = require('./edits.cjs');

/** @typedef {import('./rewrite.cjs').Kind} Kind */
/**
 * @typedef {object} Script
 * @property {number} id of its top level
 * @property {string} source
 * @property {string} text with probes
 * @property {Kind} kind
 * @property {Place} place
 * @property {(string | undefined)[]} [lines] those with probes, once an error has needed them
 * @property {Record<string, number>} [columns] the original ones that errors have needed
 */
/** @typedef {{lineOffset?: number, columnOffset?: number}} Place */
/**
 * @typedef {object} Options
 * @property {boolean} timed
 * @property {string} include a regular expression for paths, or empty
 * @property {string} exclude
 * @property {string} pathFlags for both
 * @property {string} trailer text to add to each script that names no source map
 * @property {number} firstID
 * @property {import('./cache.cjs').Cached} cached
 * @property {(json: string, text?: string) => void} send
 */

const LINE_BREAK = /\r\n?|[\n\u2028\u2029]/;
const IS_FILE = /^(?:[A-Za-z]:)?\//;

/** @param {string} url */
const pathOf = (url) => (url.startsWith('file://') ? decodeURIComponent(url.replace(/^file:\/\/(?:\/(?=[A-Za-z]:))?|[?#].*/g, '')) : url);

/**
 * @param {() => any} loadAcorn
 * @param {Options} options
 */
module.exports = function createScripts(loadAcorn, options) {
  /** @type {ReturnType<typeof import('./rewrite.cjs')> | undefined} not loaded while all scripts are in the cache */
  let plan;
  const include = new RegExp(options.include, options.pathFlags);
  const exclude = new RegExp(options.exclude || '(?!)', options.pathFlags);
  /** @type {Map<string, Script>} the latest script of each URL */
  const latest = new Map();
  let nextID = options.firstID;

  /**
   * @param {string} url
   * @param {unknown} error
   */
  function giveUp(url, error) {
    latest.delete(url);
    options.send(JSON.stringify({ type: 'skipped', url, reason: String(error) }));
  }

  /**
   * Throws the first kind's error if none fits.
   * @param {string} source
   * @param {Kind[]} kinds to try, in order
   */
  function parse(source, kinds) {
    plan ??= require('./rewrite.cjs')(loadAcorn(), options.timed);
    let failure;
    for (let i = 0; i < kinds.length; i++) {
      try {
        return plan(source, kinds[i]);
      } catch (error) {
        failure ??= error;
      }
    }
    throw failure;
  }

  /**
   * @param {string} source
   * @param {Kind[]} kinds
   */
  function recallOrParse(source, kinds) {
    /** @type {import('./rewrite.cjs').Plan | undefined} */
    let parsed;
    const variant = `${kinds[0]} ${kinds[1]} ${options.timed}`;
    const json = options.cached(source, variant, () => JSON.stringify((parsed = parse(source, kinds))));
    return parsed ?? JSON.parse(json);
  }

  /**
   * @param {string} url
   * @param {string} source
   * @param {import('./rewrite.cjs').Plan} found
   * @param {Place} place
   */
  function add(url, source, { kind, names, offsets, edits }, { lineOffset, columnOffset }) {
    const text = applyEdits(source, edits, nextID);
    // Searching backwards is many times slower.
    const mapAt = source.includes('sourceMappingURL=') ? source.lastIndexOf('sourceMappingURL=') : -1;
    const trailer = text === source || kind === 'function' || mapAt >= 0 ? '' : options.trailer;
    const mapURL = mapAt < 0 ? undefined : /\/\/[#@] sourceMappingURL=(\S+)\s*$/.exec(source.slice(mapAt - 4))?.[1];
    options.send(JSON.stringify({ type: 'script', url, mapURL, firstID: nextID, names, offsets, lineOffset, columnOffset }), source);
    /** @type {Script} */
    const script = { id: nextID, source, text: text + trailer, kind, place: { lineOffset, columnOffset } };
    nextID += names.length;
    latest.set(url, script);
    return script;
  }

  /**
   * Returns a script with probes, or nothing if it is to run as it is.
   * @param {string} url
   * @param {string} source
   * @param {Kind[]} kinds to try, in order
   * @param {Place} [place]
   */
  function instrument(url, source, kinds, place = {}) {
    const path = pathOf(url).replaceAll('\\', '/');
    if (isEdited(source) || !include.test(path) || exclude.test(path)) return undefined;
    url = /\/\/[#@] sourceURL=(\S+)\s*$/.exec(source.slice(-1000))?.[1] ?? url;
    const known = latest.get(url);
    if (known?.source === source && known.kind === kinds[0]) return known;
    try {
      // Text that is made on the spot is seldom seen again.
      return add(url, source, IS_FILE.test(path) ? recallOrParse(source, kinds) : parse(source, kinds), place);
    } catch (error) {
      giveUp(url, error);
      return undefined;
    }
  }

  /**
   * Returns a line with its probes, if it has any.
   * @param {Script | undefined} script
   * @param {number} line from 1
   */
  function editedLine(script, line) {
    if (!script) return undefined;
    script.lines ??= script.text.split(LINE_BREAK).map((text) => (isEdited(text) ? text : undefined));
    return script.lines[line - (script.place.lineOffset ?? 0) - 1];
  }

  /**
   * Returns a line as it was written, if probes have changed it.
   * @param {string} url
   * @param {number} line from 1
   */
  function originalLine(url, line) {
    const text = editedLine(latest.get(url), line);
    return text && original(text);
  }

  /**
   * @param {string} url
   * @param {number} line from 1
   * @param {number} column from 0
   */
  function originalColumn(url, line, column) {
    const script = latest.get(url);
    const text = editedLine(script, line);
    if (!script || !text) return column;
    const { lineOffset = 0, columnOffset = 0 } = script.place;
    const shift = line - lineOffset === 1 ? columnOffset : 0;
    // A minified line may be megabytes long.
    script.columns ??= {};
    return (script.columns[`${line}:${column}`] ??= original(text.slice(0, column - shift)).length + shift);
  }

  return { instrument, giveUp, original, originalColumn, originalLine };
};

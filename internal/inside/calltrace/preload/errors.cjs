'use strict';
// Keeps the probes out of stack traces, assert's messages and the line that a crash shows.

const vm = require('node:vm');
const { internalBinding, requireInternal } = require('./internals.cjs');
const { apply, patch } = require('./patch.cjs');

/** @typedef {import('./main.cjs').Tracer['scripts']} Scripts */

const binding = internalBinding('errors');
const { defineProperty } = Object;
const { startsWith, replace } = String.prototype;

/** Node asks for the line to show only of a script that names a source map. */
const TRAILER = '\n//# sourceMappingURL=jsprof:';

/**
 * @param {NodeJS.CallSite} site
 * @param {Scripts} scripts
 */
function correctColumn(site, scripts) {
  const line = site.getLineNumber();
  const column = site.getColumnNumber();
  if (!line || !column) return;
  const original = scripts.originalColumn(site.getScriptNameOrSourceURL() ?? '', line, column - 1) + 1;
  if (original === column) return;
  const text = apply(replace, `${site}`, [`:${line}:${column}`, `:${line}:${original}`]);
  defineProperty(site, 'getColumnNumber', { value: () => original });
  defineProperty(site, 'toString', { value: () => text });
}

/** @param {Scripts} scripts */
function correctStackTraces(scripts) {
  const { prepareStackTraceCallback, prepareStackTrace } = requireInternal('internal/errors');
  const prepare = prepareStackTraceCallback ?? prepareStackTrace;
  binding.setPrepareStackTraceCallback((/** @type {unknown} */ global, /** @type {unknown} */ error, /** @type {NodeJS.CallSite[]} */ sites) => {
    let kept = 0;
    for (let i = 0; i < sites.length; i++) {
      if (apply(startsWith, sites[i].getFileName() ?? '', [__dirname])) continue;
      correctColumn(sites[i], scripts);
      sites[kept++] = sites[i];
    }
    sites.length = kept;
    return prepare(global, error, sites);
  });
}

/** @param {Scripts} scripts */
function correctAssertMessages(scripts) {
  patch(binding, 'getErrorSourcePositions', (get, receiver, args) => {
    const position = apply(get, receiver, args);
    if (position?.sourceLine) {
      position.startColumn = scripts.original(position.sourceLine.slice(0, position.startColumn)).length;
      position.sourceLine = scripts.original(position.sourceLine);
    }
    return position;
  });
}

/** @param {Scripts} scripts */
function correctCrashLines(scripts) {
  binding.setSourceMapsEnabled(true); // in the native half only
  // Some versions count lines from 0 here, and some from 1.
  let firstLine = 0;
  binding.setGetSourceMapErrorSource((/** @type {string} */ _, /** @type {number} */ line) => void (firstLine = line));
  try {
    vm.runInThisContext(`throw {}${TRAILER}`);
  } catch {
    // Asking for its line was the point.
  }
  binding.setGetSourceMapErrorSource((/** @type {string} */ url, /** @type {number} */ index, /** @type {number} */ column) => {
    const line = index - firstLine + 1;
    const text = scripts.originalLine(url, line);
    if (!text) return undefined;
    let indent = '';
    for (let i = 0, end = scripts.originalColumn(url, line, column); i < end; i++) indent += text[i] === '\t' ? '\t' : ' ';
    return `${url}:${line}\n${text}\n${indent}^\n`;
  });
}

// A program that uses source maps has Node's own answer for that line.
const ownsCrashLines = !process.sourceMapsEnabled && !process.env.NODE_V8_COVERAGE;

/** @param {Scripts} scripts */
function hideProbes(scripts) {
  correctStackTraces(scripts);
  correctAssertMessages(scripts);
  if (ownsCrashLines) correctCrashLines(scripts);
}

module.exports = { hideProbes, trailer: ownsCrashLines ? TRAILER : '' };

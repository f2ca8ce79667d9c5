'use strict';
// Keeps on disk what parsing found in each script, since parsing is the largest single cost of a
// trace. Nothing depends on it: an entry that is missing or damaged is made again. cache.go bounds it.

const { closeSync, fstatSync, openSync, readSync, renameSync, writeSync } = require('node:fs');
const { sep } = require('node:path');
const { threadId } = require('node:worker_threads');
const { requireInternal } = require('./internals.cjs');

const { allocUnsafeSlow } = Buffer;
const uncurry = Function.prototype.bind.bind(Function.prototype.call);
const decode = uncurry(Buffer.prototype.toString);

/** The length of a SHA-256 in hexadecimal. */
const SUM_LENGTH = 64;
/** A program that makes scripts without end must not fill the disk. */
const MAX_WRITTEN = 32 << 20;
/** What a file takes up besides its content. */
const FILE_OVERHEAD = 4096;

/** @typedef {(source: string, variant: string, make: () => string) => string} Cached returns what make does for a source */

/** @returns {((algorithm: string, text: string) => string) | undefined} */
function findHash() {
  try {
    return requireInternal('internal/crypto/hash').hash;
  } catch {
    return undefined; // this build has no OpenSSL
  }
}

/**
 * @param {string} folder may be empty, or closed to this process
 * @param {() => void} onHit
 * @returns {Cached}
 */
module.exports = function createCache(folder, onHit) {
  const hash = folder ? findHash() : undefined;
  if (!hash) return (_source, _variant, make) => make();
  /** @param {string} text */
  const sum = (text) => hash('sha256', text);
  // The preload's folder is named by its content.
  const parser = `${__dirname} ${process.version}`;
  const draftSuffix = `.${process.pid}-${threadId}`;
  let written = 0;

  /** @param {string} path */
  function read(path) {
    const file = openSync(path, 'r');
    try {
      const data = allocUnsafeSlow(fstatSync(file).size);
      const length = readSync(file, data, 0, data.length, 0);
      /** @type {string} */
      const value = decode(data, 'utf8', SUM_LENGTH, length);
      return decode(data, 'latin1', 0, SUM_LENGTH) === sum(path + value) ? value : undefined;
    } finally {
      closeSync(file);
    }
  }

  /**
   * @param {string} path
   * @param {string} value
   */
  function write(path, value) {
    const file = openSync(path + draftSuffix, 'w', 0o600);
    try {
      writeSync(file, sum(path + value) + value);
    } finally {
      closeSync(file);
    }
    renameSync(path + draftSuffix, path);
  }

  return function cached(source, variant, make) {
    const path = folder + sep + sum(`${parser} ${variant} ${sum(source)}`);
    /** @type {string | undefined} */
    let value;
    try {
      value = read(path);
    } catch {
      // It is not there.
    }
    if (value !== undefined) {
      onHit();
      return value;
    }
    value = make();
    written += value.length + FILE_OVERHEAD;
    try {
      if (written < MAX_WRITTEN) write(path, value);
    } catch {
      written = MAX_WRITTEN; // the disk is full, or the folder is another user's
    }
    return value;
  };
};

'use strict';
// Writes a thread's calls and messages to its ring. reader.go says what the words mean.

const { HEAD, CHUNK } = require('./ring.cjs');

const { min, floor } = Math;
const toBytes = Buffer.from.bind(Buffer);
const copyBytes = Function.prototype.call.bind(Buffer.prototype.copy);

const Op = { call: 1, resume: 2, unwind: 3, elapse: 4, calibration: 5, bytes: 6, message: 7, tinyCall: 8 };

// A short record is one word: a function's id, above its caller's depth or the nanoseconds since the last.
const LOW_BITS = 12;
const MAX_LOW = (1 << LOW_BITS) - 1;
const MAX_SHORT_ID = (1 << (31 - LOW_BITS)) - 1;
/** In place of the nanoseconds, says that the clock was not read. */
const UNTIMED = MAX_LOW;
/** In place of an id, the innermost function's exit. */
const EXIT = 1;
const FIRST_ID = 2;

const CALIBRATION_LAPS = 16;

/**
 * @param {import('./ring.cjs').Ring} ring
 * @param {() => number} now a clock in milliseconds
 * @param {boolean} timed
 */
function createEvents(ring, now, timed) {
  const { words, bytes } = ring;
  /** A probe may write a short record while the head is below the limit. */
  const state = { depth: 0, limit: 0 };
  /** When the last probe ran. A typed array holds a double without allocating. */
  const last = new Float64Array(1);
  let exiting = false;
  let calibratedChunk = 0;

  /**
   * @param {number} op
   * @param {number} a
   * @param {number} b
   */
  function write(op, a, b) {
    const at = ring.reserve(3);
    words[at] = op;
    words[at + 1] = a;
    words[at + 2] = b;
    words[HEAD] = at + 3;
    state.limit = exiting ? 0 : ring.chunkEnd - 1;
  }

  /** Returns the nanoseconds since the last lap. */
  function lap() {
    const time = now();
    const nanoseconds = (time - last[0]) * 1e6;
    last[0] = time;
    return nanoseconds;
  }

  /** @param {number} nanoseconds */
  function writeElapsed(nanoseconds) {
    write(Op.elapse, floor(nanoseconds / 2 ** 32), nanoseconds % 2 ** 32);
  }

  /** Ends a piece of the tracer's own work, which is nobody's time. */
  function backToProgram() {
    if (exiting) ring.drain();
    if (!timed) return;
    // The probes' cost changes as they are compiled, and with the load, so it is measured once a chunk.
    if (calibratedChunk !== ring.chunkEnd) {
      let sum = 0;
      lap();
      for (let i = 0; i < CALIBRATION_LAPS; i++) sum += lap();
      write(Op.calibration, sum, CALIBRATION_LAPS);
      calibratedChunk = ring.chunkEnd;
    }
    lap();
  }

  /**
   * @param {number} op
   * @param {number} id
   * @param {number} depth of the function that is current afterwards
   * @param {number} nanoseconds
   */
  function writeLong(op, id, depth, nanoseconds) {
    if (timed) writeElapsed(nanoseconds);
    write(op, id, depth);
    backToProgram();
    state.depth = depth;
  }

  /**
   * Each of enter and resume returns the caller's depth, for leave.
   * @param {number} id
   */
  function enter(id) {
    const { depth } = state;
    const at = words[HEAD];
    if (at < state.limit && depth <= MAX_LOW && id <= MAX_SHORT_ID) {
      words[at] = (id << LOW_BITS) | depth;
      words[HEAD] = at + 1;
      state.depth = depth + 1;
    } else {
      writeLong(Op.call, id, depth + 1, 0);
    }
    return depth;
  }

  /** @param {number} id */
  function enterTimed(id) {
    const nanoseconds = lap();
    const { depth } = state;
    const at = words[HEAD];
    if (at < state.limit && nanoseconds < MAX_LOW && id <= MAX_SHORT_ID) {
      words[at] = (id << LOW_BITS) | nanoseconds;
      words[HEAD] = at + 1;
      state.depth = depth + 1;
    } else {
      writeLong(Op.call, id, depth + 1, nanoseconds);
    }
    return depth;
  }

  /** @param {number} id of a function that is too small to time, in a timed trace */
  function enterTiny(id) {
    const { depth } = state;
    const at = words[HEAD];
    if (at < state.limit && id <= MAX_SHORT_ID) {
      words[at] = (id << LOW_BITS) | UNTIMED;
      words[HEAD] = at + 1;
      state.depth = depth + 1;
    } else {
      writeLong(Op.tinyCall, id, depth + 1, lap());
    }
    return depth;
  }

  /** @param {number} depth */
  function leaveTiny(depth) {
    const at = words[HEAD];
    if (at < state.limit && state.depth === depth + 1) {
      words[at] = (EXIT << LOW_BITS) | UNTIMED;
      words[HEAD] = at + 1;
      state.depth = depth;
    } else {
      writeLong(Op.unwind, 0, depth, lap());
    }
  }

  /** @param {number} id */
  function resume(id) {
    const { depth } = state;
    writeLong(Op.resume, id, depth + 1, timed ? lap() : 0);
    return depth;
  }

  /**
   * Without a clock an exit needs no record, since the next call gives its depth.
   * @param {number} depth
   */
  function leave(depth) {
    state.depth = depth;
  }

  /** @param {number} depth */
  function leaveTimed(depth) {
    const nanoseconds = lap();
    const at = words[HEAD];
    if (at < state.limit && nanoseconds < MAX_LOW && state.depth === depth + 1) {
      words[at] = (EXIT << LOW_BITS) | nanoseconds;
      words[HEAD] = at + 1;
      state.depth = depth;
    } else {
      writeLong(Op.unwind, 0, depth, nanoseconds);
    }
  }

  /**
   * Does the tracer's own work with the clock stopped.
   * @template T
   * @param {() => T} work
   */
  function aside(work) {
    if (timed) writeElapsed(lap());
    try {
      return work();
    } finally {
      backToProgram();
    }
  }

  /**
   * @param {string} text
   * @returns {number} its length in bytes
   */
  function writeText(text) {
    const data = toBytes(text);
    for (let sent = 0; sent < data.length; ) {
      const length = min(data.length - sent, 4 * (CHUNK - 4));
      const size = 3 + ((length + 3) >> 2);
      const at = ring.reserve(size);
      copyBytes(data, bytes, 4 * (at + 3), sent, sent + length);
      words[at] = Op.bytes;
      words[at + 1] = length;
      words[HEAD] = at + size;
      sent += length;
    }
    return data.length;
  }

  /**
   * @param {string} json
   * @param {string} [attachment]
   */
  function send(json, attachment = '') {
    write(Op.message, writeText(json), writeText(attachment));
  }

  /** From here on the process may end at any moment, so each record is sent as it is written. */
  function beginExit() {
    exiting = true;
    state.limit = 0;
  }

  lap();
  return { state, enter: timed ? enterTimed : enter, leave: timed ? leaveTimed : leave, enterTiny, leaveTiny, resume, aside, send, beginExit };
}

/** @typedef {ReturnType<typeof createEvents>} Events */

module.exports = { createEvents, FIRST_ID };

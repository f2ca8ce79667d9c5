'use strict';
// Connects a thread's ring to the sender, and empties it before the process ends.

const { readlinkSync } = require('node:fs');
const { join } = require('node:path');
const { Worker, BroadcastChannel, isMainThread, threadId } = require('node:worker_threads');
const { apply, onProcessEvent, patch } = require('./patch.cjs');
const { CHANNEL, STATE, State } = require('./ring.cjs');

/** @typedef {import('./ring.cjs').Ring} Ring */

/**
 * @param {number} thread
 * @param {Int32Array} [words] its ring; none says that it has ended
 */
function tellSender(thread, words) {
  const channel = new BroadcastChannel(CHANNEL);
  channel.postMessage({ thread, words });
  channel.close();
}

/**
 * @param {Ring} ring
 * @param {import('./main.cjs').Config} config
 */
function connect(ring, config) {
  if (!isMainThread) {
    // The sender may not be listening yet.
    const announce = () => tellSender(threadId, ring.words);
    announce();
    ring.waitFor(STATE, (state) => state !== State.new, announce);
    return;
  }
  // A tick would tell the program of this worker.
  const { nextTick } = process;
  process.nextTick = () => {};
  try {
    const options = { workerData: { config, words: ring.words }, env: {}, execArgv: [], stdout: true, stderr: true, name: 'jsprof' };
    new Worker(join(__dirname, 'sender.cjs'), options).on('error', () => Atomics.store(ring.words, STATE, State.closed)).unref();
  } finally {
    process.nextTick = nextTick;
  }
}

function describeThread() {
  let tid = process.pid + threadId;
  try {
    tid = Number(readlinkSync('/proc/thread-self').split('/').at(-1));
  } catch {
    // Only Linux tells.
  }
  return { pid: process.pid, tid, name: isMainThread ? 'main' : `worker ${threadId - 1}`, isMain: isMainThread };
}

/**
 * @param {Ring} ring
 * @param {import('./events.cjs').Events} events
 */
function drainAtExit(ring, events) {
  /** @param {boolean} final */
  function drain(final) {
    events.aside(() => {
      if (!final) return ring.drain();
      events.send('{"type":"exit"}');
      return events.beginExit();
    });
  }
  for (const name of ['reallyExit', 'abort', 'execve', '_kill']) {
    patch(process, name, (end, receiver, args) => {
      drain(name === 'abort' || name === 'reallyExit');
      return apply(end, receiver, args);
    });
  }
  onProcessEvent('exit', (emit, args) => {
    try {
      return emit(args);
    } finally {
      drain(Boolean(Reflect.get(process, '_exiting')));
    }
  });
}

module.exports = { connect, describeThread, drainAtExit, tellSender };

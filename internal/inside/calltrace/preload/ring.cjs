'use strict';
// Each thread writes what it does to a ring of 32-bit words in shared memory, and the
// sender's thread passes them on, so nothing waits in a thread that may be stuck or
// killed. reader.go says what the words mean.

const { load, store, add, notify, wait } = Atomics;

// The first words of a ring.
/** Where the next word goes. */
const HEAD = 0;
/** The first word that has not been sent. */
const TAIL = 16;
/** Counts the writer's calls for the sender. */
const BELL = 17;
/** The value of BELL as of which everything has been sent. */
const SENT = 18;
const STATE = 19;
/** Changes whenever the sender has sent a piece of any ring. */
const PROGRESS = 20;
const State = { new: 0, open: 1, closed: 2 };

/** The writer reserves this many words at a time, and no record spans two chunks. */
const CHUNK = 1 << 12;
const START = CHUNK;
const END = 1 << 21;
const CHUNKS_PER_BELL = 32;

/** The sender learns of other threads' rings on the BroadcastChannel of this name. */
const CHANNEL = 'jsprof.rings';

/** A ring from which nothing is taken for this long is given up, so that jsprof cannot stop the program. */
const PATIENCE_MS = 15_000;
/** Short waits are counted, in place of the clock, since the whole job may have been suspended. */
const WAIT_MS = 5;

class Ring {
  words = new Int32Array(new SharedArrayBuffer(4 * END));
  bytes = Buffer.from(this.words.buffer);
  chunkEnd = START + CHUNK;

  constructor() {
    this.words[HEAD] = this.words[TAIL] = START;
  }

  /**
   * Makes room for a record, and returns where it goes. If the stack overflows in here, nothing is harmed.
   * @param {number} length
   */
  reserve(length) {
    const { words } = this;
    if (words[HEAD] + length < this.chunkEnd) return words[HEAD];
    const next = this.chunkEnd === END ? START : this.chunkEnd;
    if (next % (CHUNK * CHUNKS_PER_BELL) === 0) this.ring();
    this.waitFor(TAIL, (tail) => tail < next || tail >= next + CHUNK);
    for (let i = words[HEAD]; i < this.chunkEnd; i++) words[i] = 0;
    store(words, HEAD, next);
    this.chunkEnd = next + CHUNK;
    return next;
  }

  ring() {
    const bell = add(this.words, BELL, 1) + 1;
    notify(this.words, BELL);
    return bell;
  }

  /** Returns when all that the process has written has left it. */
  drain() {
    const bell = this.ring();
    this.waitFor(SENT, (sent) => sent - bell >= 0);
  }

  /**
   * @param {number} word
   * @param {(value: number) => boolean} isDone
   * @param {() => void} [remind] the sender
   */
  waitFor(word, isDone, remind = () => this.ring()) {
    const { words } = this;
    for (let waited = 0; load(words, STATE) !== State.closed; ) {
      const value = load(words, word);
      const progress = load(words, PROGRESS);
      if (isDone(value)) return;
      if (wait(words, word, value, WAIT_MS) !== 'timed-out') continue;
      waited = load(words, PROGRESS) === progress ? waited + WAIT_MS : 0;
      if (waited > PATIENCE_MS) store(words, STATE, State.closed);
      remind();
    }
  }
}

module.exports = { Ring, HEAD, TAIL, BELL, SENT, STATE, PROGRESS, State, CHUNK, START, END, CHANNEL };

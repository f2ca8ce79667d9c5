'use strict';
// The thread that passes each ring of a process on to jsprof, over a connection of its own.

const { connect } = require('node:net');
const { workerData, receiveMessageOnPort, BroadcastChannel } = require('node:worker_threads');
const { HEAD, TAIL, BELL, SENT, STATE, PROGRESS, State, START, END, CHANNEL } = require('./ring.cjs');

/** The most that a kill can lose. */
const INTERVAL_MS = 50;
/** The most words in one write, after which the ring's writer has room again. */
const PIECE = 1 << 17;

/** @type {import('./main.cjs').Config} */
const config = workerData.config;
/** @type {Map<number, Sender>} by thread */
const senders = new Map();
const channel = new BroadcastChannel(CHANNEL);

class Sender {
  /** @param {Int32Array} words */
  constructor(words) {
    this.words = words;
    this.sending = Promise.resolve();
    this.socket = connect(config.address).on('error', () => this.close());
    this.socket.write(config.secret);
    this.publish(STATE, State.open);
  }

  get open() {
    return Atomics.load(this.words, STATE) === State.open;
  }

  /**
   * @param {number} word
   * @param {number} value
   */
  publish(word, value) {
    Atomics.store(this.words, word, value);
    Atomics.notify(this.words, word);
  }

  async listen() {
    while (this.open) {
      const bell = Atomics.load(this.words, BELL);
      // Any thread may be about to end the process, so a bell is for all rings.
      for (let received; (received = receiveMessageOnPort(/** @type {any} */ (channel))); ) receive(received.message);
      await Promise.all([...senders.values()].map((sender) => sender.send()));
      this.publish(SENT, bell);
      await Atomics.waitAsync(this.words, BELL, bell, INTERVAL_MS).value;
    }
    this.close();
  }

  /** Sends what has been written so far. */
  send() {
    // The writer does not order its stores. By the time that the head is acted on, they have landed.
    const head = Atomics.load(this.words, HEAD);
    this.sending = this.sending.then(async () => {
      if (head < this.words[TAIL]) await this.sendUpTo(END);
      await this.sendUpTo(head);
    });
    return this.sending;
  }

  /** @param {number} end */
  async sendUpTo(end) {
    for (let tail = this.words[TAIL]; tail < end && this.open; ) {
      const bytes = new Uint8Array(this.words.buffer, 4 * tail, 4 * Math.min(end - tail, PIECE));
      await new Promise((resolve) => this.socket.write(bytes, resolve));
      tail += bytes.length / 4;
      this.publish(TAIL, tail === END ? START : tail);
      for (const { words } of senders.values()) Atomics.add(words, PROGRESS, 1);
    }
  }

  close() {
    this.publish(STATE, State.closed);
    for (const word of [TAIL, SENT, BELL]) Atomics.notify(this.words, word);
    this.socket.destroy();
  }
}

/** @param {{thread: number, words?: Int32Array}} message a thread's ring, or without one, its end */
function receive({ thread, words }) {
  const sender = senders.get(thread);
  if (words) {
    if (Atomics.load(words, STATE) !== State.new) return; // announced twice
    const added = new Sender(words);
    senders.set(thread, added);
    void added.listen();
  } else {
    void sender?.send().then(() => {
      sender.close();
      senders.delete(thread);
    });
  }
}

channel.addEventListener('message', (event) => receive(/** @type {MessageEvent} */ (event).data));
receive({ thread: 0, words: workerData.words });

// Each command leaks in one way. Most also make garbage, and far more of it.
const { EventEmitter } = require('node:events');

class Entry { constructor(n) { this.body = `entry ${n}`.padEnd(200, '.'); } }
class Reading { values = [1.5, 2.5, 3.5]; }
class Scrap { text = 'x'.repeat(50) + Math.random(); }

const cache = new Map();
const bus = new EventEmitter().setMaxListeners(0);
const waiters = [];
const chunks = [];
const totals = new Map();
// These do not grow, and outweigh what does.
const settled = Array.from({ length: 20000 }, (_, n) => new Entry(n));

function watch() {
  const history = [];
  setInterval(function tick() {
    for (; due > 0; due--) history.push(new Reading());
    ticked();
  }, 5);
}
let due = 0, ticked = () => {}, next = 0;
watch();

async function handle(request) {
  await new Promise(resolve => waiters.push(resolve));
  return request;
}

const repeat = (count, leak) => () => {
  for (let n = 0; n < count; n++) leak(next++);
  for (let n = 0; n < 50000; n++) globalThis.scrap = new Scrap();
};

require('./obey.cjs')({
  cache: repeat(3000, n => cache.set(`key ${n}`, new Entry(n))),
  listeners: repeat(3000, n => { const state = Array.from({ length: 20 }, () => n); bus.on('change', function onChange() { return state; }); }),
  timer: () => new Promise(resolve => { due = 6000; ticked = resolve; }),
  promises: repeat(3000, n => handle({ n })),
  buffers: repeat(100, () => chunks.push(Buffer.alloc(64 << 10))),
  numbers: repeat(50000, n => totals.set(n, n)),
  // No variable holds these.
  timers: repeat(1000, n => { const state = Array.from({ length: 100 }, () => n); setInterval(function poll() { return state; }, 1e7); }),
  keep: () => settled,
});

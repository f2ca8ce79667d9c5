// A heap whose truth is known. The counts are at the ends of the lines.
const { Worker } = require('node:worker_threads');
const vm = require('node:vm');

class Ticket { constructor(id) { this.id = id; this.title = `${secret} ${id}`; this.place = { row: id, seat: [id] }; } }
class Registry { byId = new Map(); }
class Dead {}
class Attached {}
class Link {}
class Holding {}
class Upload { constructor() { this.data = Buffer.alloc(1 << 20); } }
class Session {}
class Late {}

const secret = ['hunter', 2, 'token'].join('');
const many = (count, make) => Array.from({ length: count }, (_, n) => make(n));
const registry = new Registry();
const uploads = many(10, () => new Upload()); // 10
const extras = new WeakMap(), chain = new WeakMap(), firstLink = {}, watched = [], finalizers = new FinalizationRegistry(() => {});
const sessions = { [secret]: new Session() }; // 1
const wide = { a: 1 };
const handlers = many(300, n => function onTicket() { return n; }); // 300
let workers;

function fill() {
  for (let id = 0; id < 5000; id++) registry.byId.set(id, new Ticket(id)); // 5000
  for (let id = 0; id < 200; id++) extras.set(registry.byId.get(id), new Attached()); // 200
  for (let n = 0, key = firstLink; n < 100; n++) chain.set(key, key = new Link()); // 100
  wide.b = wide.c = wide.d = wide.e = wide.f = 0;
  wide.later = [new Proxy(new Late(), {}), Late.bind(null, new Late()), new (class { #hidden = new Late(); peek = () => this.#hidden; })()]; // 3
  for (let n = 0; n < 50; n++) finalizers.register(firstLink, new Holding()); // 50
}

class Released {}
class Pinned {}

// No Dead is alive afterwards, though none has been collected. A Released waits only for that, but a Pinned holds what it waits for.
function litter() {
  for (let n = 0; n < 400; n++) {
    const dead = new Dead();
    extras.set(dead, new Dead());
    watched.push(new WeakRef(dead));
    finalizers.register(dead, new Released(), new Dead());
  }
  for (const pinned of many(20, () => new Pinned())) finalizers.register(pinned, [pinned]); // 20
}

require('./obey.cjs')({
  async build() {
    fill();
    watched.push(await import('./exports.mjs'), vm.runInNewContext('class Foreign {}; Array.from({ length: 30 }, () => new Foreign())')); // 30
    workers = many(3, () => new Worker(`
      class Job {}
      const jobs = Array.from({ length: 700 }, () => new Job()); // 700 in each
      require('node:worker_threads').parentPort.on('message', () => jobs).postMessage('ready');`, { eval: true }));
    await Promise.all(workers.map(worker => new Promise(resolve => worker.once('message', resolve))));
  },
  litter,
  // Only the stack holds these, and the program is busy until its parent ends.
  spin() {
    class Local {}
    const locals = many(250, () => new Local()); // 250
    require('node:fs').writeSync(1, 'done\n');
    for (let n = 0, parent = process.ppid; process.ppid === parent; n++) locals[n % 250].scrap = many(100, String);
  },
  keep: () => [uploads, sessions, handlers],
});

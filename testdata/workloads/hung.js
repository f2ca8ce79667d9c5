// Hangs at 0% CPU, and prints its port once it does. What waits then, innermost first, each on the line that ends with its name:
//   300 take < transfer < handle   (a lock that is never released; 200 of them have been through two collections)
//     3 nap < sleepers             (through Promise.all, on timers of an hour)
//     1 lines < reader             (an async generator)
//     1 left < right, or the reverse, which await each other
//     1 stranded                   (in a worker)
// Nothing else does: not what has finished, nor a generator that is at a yield. Run it with --expose-gc.
const net = require('net');
const { Worker } = require('worker_threads');

const waiters = [];
async function take() {
  await new Promise((resolve) => waiters.push(resolve)); // take
}
async function transfer() {
  await null;
  await take(); // transfer
}
async function handle() {
  await transfer(); // handle
}

async function nap() {
  await new Promise((resolve) => setTimeout(resolve, 3600_000)); // nap
}
async function sleepers() {
  await Promise.all([nap(), nap(), nap()]); // sleepers
}

async function* lines() {
  yield 1;
  await new Promise((resolve) => waiters.push(resolve)); // lines
}
async function reader() {
  for await (const line of lines()) void line; // reader
}

const ring = {};
async function left() {
  await null;
  await ring.right; // left
}
async function right() {
  await ring.left; // right
}

async function finished() {
  await null;
}
function neverCalled() {}

const many = (n, start) => Array.from({ length: n }, () => start());
const kept = [many(50, finished), many(200, handle), sleepers(), reader(), lines()];
kept.at(-1).next();
ring.left = left();
ring.right = right();
setInterval(neverCalled, 7200_000).unref();
clearTimeout(setTimeout(neverCalled, 5000_000));

const worker = new Worker(`
async function stranded() {
  await new Promise((resolve) => setTimeout(resolve, 1e8)); // stranded
}
stranded();
setImmediate(() => require('worker_threads').parentPort.postMessage(0));`, { eval: true });

const server = net.createServer();
worker.once('message', () => server.listen(0, '127.0.0.1', () => kept.push(many(2, () => net.connect(server.address().port, '127.0.0.1')))));
server.on('connection', (socket) => {
  if (kept.push(socket) < 8) return;
  gc();
  gc();
  kept.push(many(100, handle));
  setImmediate(() => console.log(server.address().port));
});
globalThis.kept = [kept, ring, waiters];

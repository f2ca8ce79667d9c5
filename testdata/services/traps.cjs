// Work that runs near some other request than its own. It may have no route, but never that request's. See work.cjs.
const net = require('node:net');
const { AsyncLocalStorage } = require('node:async_hooks');
const app = require('express')();
const { shared, truth, announce } = require('./work.cjs');

const turn = () => new Promise((resolve) => setImmediate(resolve));
const storage = new AsyncLocalStorage();

// A worker that was started with one request, and goes on with those of others.
const jobs = [];
let working = false;
async function drain(req) {
  working = true;
  while (jobs.length > 0) {
    await turn();
    const { kind, resolve } = jobs.shift();
    resolve(shared(kind));
  }
  working = req.neverSet;
}
function queued(kind, req) {
  const result = new Promise((resolve) => jobs.push({ kind, resolve }));
  if (!working) drain(req);
  return result;
}

// A pool of one, in which the request that lets go calls the next one's callback.
const waiting = [];
let lent = false;
const acquire = (callback) => (lent ? waiting.push(callback) : ((lent = true), callback()));
const release = () => (waiting.length > 0 ? waiting.shift()() : (lent = false));
const whenFree = (kind) => new Promise((resolve) => acquire(() => resolve(shared(kind))));
async function pooled(kind, req) {
  await whenFree(kind);
  await turn();
  release(req);
}

// A closure that the first request has made, and a variable that holds the latest.
let first;
const cached = async (kind, req) => (first ??= (k) => (req.neverSet ? 0 : shared(k)))(await turn().then(() => kind));
const latest = ((current) => async (kind, req) => {
  current = req;
  await turn();
  return current.neverSet ?? shared(kind);
})();

// A connection that one request has opened, with its store, and that answers all.
const echo = net.createServer((socket) => socket.pipe(socket)).listen(0, '127.0.0.1');
const asked = [];
let connection;
function remote(kind, req) {
  connection ??= net.connect(echo.address().port, '127.0.0.1').on('data', (answers) => {
    for (const _ of answers) asked.shift()(req.neverSet);
  });
  connection.write('?');
  return new Promise((resolve) => asked.push(() => resolve(shared(kind))));
}

const traps = [queued, pooled, cached, latest, remote];
let count = 0;
const handler = (kind) => (req, res) => storage.run({ req }, async () => res.json(await traps[count++ % traps.length](kind, req)));
app.get('/shops/:shop/orders/:id', handler('order'));
app.delete('/users/:name', handler('user'));
app.get('/truth', (req, res) => res.json(truth));
const server = app.listen(0, '127.0.0.1', () => announce(server));

// The ways in which work can be far from its request and still be certain. Each request takes the next in turn. See work.cjs.
const { AsyncLocalStorage } = require('node:async_hooks');
const app = require('fastify')();
const { serve, shared, truth, announce } = require('./work.cjs');

const turn = () => new Promise((resolve) => setImmediate(resolve));
const storage = new AsyncLocalStorage();

// This is what a compiler makes of an async function for an old target.
const downlevel = (generator) =>
  new Promise((resolve, reject) => {
    const step = (result) => (result.done ? resolve(result.value) : Promise.resolve(result.value).then((value) => step(generator.next(value)), reject));
    step(generator.next());
  });

function* steps(kind) {
  yield turn();
  return shared(kind);
}

const nested = (depth, kind) => (depth > 0 ? nested(depth - 1, kind) + 1 : shared(kind));
const later = (kind, callback) => setImmediate(() => callback(shared(kind)));

const styles = [
  (kind) => shared(kind),
  (kind) => nested(300, kind),
  (kind) => turn().then(() => shared(kind)),
  (kind) => Promise.all([turn(), serve(kind)]),
  (kind) => new Promise((resolve) => setImmediate(() => resolve(shared(kind)))),
  (kind) => downlevel(steps(kind)),
  (kind, reply) => void setImmediate(() => reply.send(shared(kind))),
  (kind, reply) => void later(kind, (sum) => reply.send(sum)),
  async (kind, reply) => {
    // Nothing awaits this, so only the store leads to the request.
    storage.run({ reply }, serve, kind);
    await turn();
    return 0;
  },
];

let count = 0;
app.get('/shops/:shop/orders/:id', (request, reply) => styles[count++ % styles.length]('order', reply));
app.delete('/users/:name', (request, reply) => styles[count++ % styles.length]('user', reply));
app.get('/truth', () => truth);
app.listen({ port: 0, host: '127.0.0.1' }, () => announce(app.server));

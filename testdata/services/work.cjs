// What the services in this folder have in common. Each listens on loopback, prints its port, and has two routes:
//
//   GET /shops/:shop/orders/:id   calls serve('order')
//   DELETE /users/:name           calls serve('user')
//
// serve never sees the request, and works only after an await. Truth: every sample under orderWork belongs to the first
// route and every one under userWork to the second. GET /truth says how many rounds of equal cost each has run, and
// under tracing.cjs, which spans the OpenTelemetry SDK has started for each.
const rounds = Number(process.env.ROUNDS ?? 400_000);
const truth = { rounds: { order: 0, user: 0 }, spans: {} };

function loop(n) {
  let sum = 1;
  for (let i = 0; i < n; i++) sum = (Math.imul(sum, 31) + i) | 0;
  return sum;
}

// The proxy keeps the loop from being inlined, so that both routes run the same machine code.
const burn = new Proxy(loop, {});
const orderWork = (n) => burn(n);
const userWork = (n) => burn(n);
const work = { order: orderWork, user: userWork };

function shared(kind) {
  truth.rounds[kind] += rounds;
  return work[kind](rounds);
}

async function load(kind) {
  await new Promise((resolve) => setImmediate(resolve));
  return shared(kind);
}

async function serve(kind) {
  return { kind, sum: await (globalThis.inSpan?.(kind, load) ?? load(kind)) };
}

// Next.js prints lines of its own.
const { log } = console;
console.log = () => {};
const announce = (server) => log(server.address().port);

module.exports = { serve, shared, truth, announce };

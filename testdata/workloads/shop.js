// A Fastify service on PostgreSQL with five troubles, each on the line that ends with its name. Its arguments are the folder
// of its packages and that of the database's socket. It prints its port. GET /truth says for how many ms in all
// each of those lines has been awaited so far, by the service's own clock.
const { createRequire } = require('module');
const { execFileSync } = require('child_process');
const load = createRequire(process.argv[2] + '/');
const [fastify, pg, bcrypt] = ['fastify', 'pg', 'bcrypt'].map(load);

const pool = new pg.Pool({ host: process.argv[3], user: 'shop', database: 'postgres', max: 20 });
const app = fastify();

const waits = {};
function timed(name) {
  const wait = (waits[name] ??= { sum: 0, open: 0 });
  wait.sum -= performance.now();
  wait.open++;
  return () => {
    wait.sum += performance.now();
    wait.open--;
  };
}
app.get('/truth', () => Object.fromEntries(Object.entries(waits).map(([name, { sum, open }]) => [name, sum + open * performance.now()])));

async function slowQuery() {
  const done = timed('slowQuery');
  await pool.query('select pg_sleep(0.2)'); // slowQuery
  done();
}
app.get('/reports/:id', async function report() {
  await slowQuery();
  return {};
});

async function manyQueries() {
  for (let id = 0; id < 50; id++) {
    const done = timed('manyQueries');
    await pool.query('select $1::int', [id]); // manyQueries
    done();
  }
}
app.get('/orders', async function orders() {
  await manyQueries();
  return {};
});

async function hashing() {
  const done = timed('hashing');
  await bcrypt.hash('secret', 9); // hashing
  done();
}
app.get('/login', async function login() {
  await hashing();
  return {};
});

function synchronous() {
  execFileSync('sleep', ['0.4']); // synchronous
}
app.get('/export', async function exporting() {
  await null;
  synchronous();
  return {};
});

const released = new Promise(() => {});
async function locked() {
  timed('locked');
  await released; // locked
}
app.get('/transfer', async function transfer() {
  await locked();
  return {};
});

app.listen({ host: '127.0.0.1', port: 0 }).then(() => console.log(app.server.address().port));

// Everyday ways to allocate, in the functions first, second and third. V8's own sampler gives their truth.
// Usage: everyday.cjs records|text|promises|cache|server
const http = require('node:http');

/** @type {unknown[]} */
const kept = Array.from({ length: 64 });
let slot = 0;
/** @param {unknown} value */
const keep = (value) => void (kept[slot++ & 63] = value);
const rows = Array.from({ length: 40 }, (_, id) => ({ id, name: `row ${id}`, price: id * 1.5, tags: ['a', 'b'] }));
const text = JSON.stringify(rows);

/** @type {Record<string, () => unknown>} */
const programs = {
  // A steady loop of small objects.
  records() {
    const first = () => keep(rows.map((row) => ({ id: row.id, twice: row.price * 2 })));
    const second = () => keep(rows.filter((row) => row.id % 2).map((row) => [row.id, row.name, () => row]));
    const third = () => keep(new Map(rows.map((row) => [row.id, row])));
    for (let i = 0; i < 200_000; i++) for (const step of [first, second, third]) step();
  },
  // A steady loop in which the engine's C++ allocates.
  text() {
    const first = () => keep(JSON.parse(text));
    const second = () => keep(text.split('"'));
    const third = () => keep(JSON.stringify(rows).toUpperCase());
    for (let i = 0; i < 50_000; i++) for (const step of [first, second, third]) step();
  },
  async promises() {
    const first = () => Promise.all(rows.map(async (row) => row.id));
    const second = () => new Promise((resolve) => resolve(rows.map((row) => ({ ...row }))));
    const third = () => rows.reduce((chain, row) => chain.then(() => keep(row)), Promise.resolve());
    for (let i = 0; i < 60_000; i++) for (const step of [first, second, third]) await step();
  },
  // Entries that live long and die at random, which leaves the old space full of holes.
  cache() {
    const entries = Array.from({ length: 400_000 });
    let x = 1;
    const anywhere = () => ((x = (Math.imul(x, 1103515245) + 12345) | 0) >>> 8) % entries.length;
    const first = () => void (entries[anywhere()] = { key: x, hits: 0, next: null });
    const second = () => void (entries[anywhere()] = [x, x, x, x, x, x, x, x, x, x, x, x]);
    const third = () => keep(rows.slice(20));
    for (let i = 0; i < 3_000_000; i++) for (const step of [first, second, third]) step();
  },
  server() {
    const first = () => JSON.parse(text);
    /** @param {typeof rows} list */
    const second = (list) => list.map((row) => `<li id="${row.id}">${row.name}: ${row.price.toFixed(2)}</li>`);
    /** @param {string[]} items */
    const third = (items) => items.map((item) => item.split(' ').join('_')).join('\n');
    const server = http.createServer((_, response) => response.end(third(second(first()))));
    server.listen(0, '127.0.0.1', async () => {
      const { port } = /** @type {import('node:net').AddressInfo} */ (server.address());
      const agent = new http.Agent({ keepAlive: true });
      const ask = () => new Promise((resolve) => http.get({ host: '127.0.0.1', port, agent }, (answer) => answer.resume().on('end', resolve)));
      for (let i = 0; i < 2500; i++) await Promise.all(Array.from({ length: 8 }, ask));
      agent.destroy();
      server.close();
    });
  },
};

programs[process.argv[2]]();

// Truth: small, medium and big allocate 10%, 30% and 60% of the bytes, which are printed.
// Usage: allocations.js phases|interleaved|steady|sizes|buffers|retained MEGABYTES [WORKERS]
// If GATE names a file, each thread waits in ready until that exists, and repeats its work until it is gone.
const { existsSync, writeSync } = require('node:fs');
const { Worker } = require('node:worker_threads');

const [mode, megabytes, workers = 0] = process.argv.slice(2);
const kept = new Array(16).fill(null);
let slot = 0;

// An array takes 48 bytes, and 8 for each element.
const lengthOf = (bytes) => (bytes - 48) / 8;

function arrays(unit) {
  const [one, three, six] = [lengthOf(unit), lengthOf(3 * unit), lengthOf(6 * unit)];
  return {
    small() { kept[slot++ & 15] = new Array(one); },
    medium() { kept[slot++ & 15] = new Array(three); },
    big() { kept[slot++ & 15] = new Array(six); },
  };
}

// Each mode runs a number of rounds, of the bytes in perRound.
const modes = {
  phases(rounds, { small, medium, big } = arrays(160)) {
    const parts = 4;
    for (let part = 0; part < parts; part++) {
      for (const allocate of [small, medium, big]) for (let i = 0; i < rounds / parts; i++) allocate();
    }
  },
  interleaved(rounds, { small, medium, big } = arrays(160)) {
    const choices = [small, medium, big];
    for (let i = 0, x = 1; i < 3 * rounds; i++) {
      x = (Math.imul(x, 1103515245) + 12345) | 0;
      choices[(x >>> 8) % 3]();
    }
  },
  steady(rounds, { small, medium, big } = arrays(160)) {
    for (let i = 0; i < rounds; i++) {
      small();
      medium();
      big();
    }
  },
  // Objects that leave much of a page empty, and ones too large for a page.
  sizes(rounds) {
    function small() { for (let i = 0; i < 200; i++) kept[slot++ & 15] = new Array(lengthOf(480)); }
    function medium() { for (let i = 0; i < 3; i++) kept[slot++ & 15] = new Array(lengthOf(96_000)); }
    function big() { kept[slot++ & 15] = new Array(lengthOf(576_000)); }
    modes.interleaved(rounds, { small, medium, big });
  },
  buffers(rounds) {
    function small() { kept[slot++ & 15] = Buffer.alloc(16_000); }
    function medium() { kept[slot++ & 15] = new Uint8Array(48_000); }
    function big() { kept[slot++ & 15] = Buffer.allocUnsafe(96_000); }
    modes.steady(rounds, { small, medium, big });
  },
  // Objects that live long, so that V8 comes to put them straight into the old space. Each takes 64 bytes.
  retained(rounds) {
    let list = null;
    function small() { for (let i = 0; i < 100; i++) list = { next: list, a: i, b: i, c: i, d: i }; }
    function medium() { for (let i = 0; i < 300; i++) list = { next: list, e: i, f: i, g: i, h: i }; }
    function big() { for (let i = 0; i < 600; i++) list = { next: list, j: i, k: i, l: i, m: i }; }
    for (let done = 0; done < rounds; done += 1000) {
      list = null;
      modes.interleaved(Math.min(1000, rounds - done), { small, medium, big });
    }
  },
};

const perRound = { sizes: 960_000, buffers: 160_000, retained: 64_000 }[mode] ?? 1600;
const rounds = Math.round((megabytes * 1e6) / perRound);
for (let i = 0; i < workers; i++) new Worker(__filename, { argv: [mode, megabytes] });

const gate = process.env.GATE;
function ready() {
  kept[0] = new Array(100_000);
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);
}
if (gate) while (!existsSync(gate)) ready();
let bytes = 0;
do {
  modes[mode](rounds);
  bytes += rounds * perRound;
} while (gate && existsSync(gate));
writeSync(1, `${bytes}\n`);

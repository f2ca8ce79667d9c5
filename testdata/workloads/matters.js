// Node.js only. Truth: for about two seconds the argument is what holds the program up. It then prints the
// milliseconds for which its event loop was busy, and for which the main thread ran and waited for a CPU.
const fs = require('node:fs');
const { pbkdf2 } = require('node:crypto');

const until = performance.now() + 2000;
const again = (next) => performance.now() < until && setImmediate(next);
const kept = [];
let made = 0;
const matters = {
  cpu() {
    for (const end = performance.now() + 5; performance.now() < end; ) for (let i = 0; i < 1e5; i++);
    again(matters.cpu);
  },
  // No one call is long enough to be a stall.
  blocking() {
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 20);
    again(matters.blocking);
  },
  awaiting() {
    setTimeout(() => {}, 2000);
  },
  pool() {
    const hash = (jobs, rounds) => {
      for (let i = 0; i < jobs; i++) pbkdf2('a', 'b', rounds, 64, 'sha512', () => {});
    };
    // A job is in the queue until a thread wakes to take it, so the eight come once all four threads have theirs.
    hash(4, 3e6);
    setTimeout(hash, 100, 8, 1);
  },
  collection() {
    while (made < 3e5) kept[made++] = { made };
    globalThis.gc();
    again(matters.collection);
  },
};
matters[process.argv[2]]();
process.on('exit', () => {
  const [ran, queued] = fs.readFileSync('/proc/thread-self/schedstat', 'utf8').split(' ');
  console.log(`busy ${performance.now() - performance.nodeTiming.idleTime}\nran ${ran / 1e6}\nqueued ${queued / 1e6}\nall ${performance.now()}`);
});

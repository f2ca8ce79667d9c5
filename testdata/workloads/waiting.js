// Node.js only. Truth, in wall time: sleeper waits 400 ms, shell 300 ms for a command, and hog
// computes for 200 ms. Each stalls the event loop. For the rest of the time the loop is idle,
// or turns quickly while chatter keeps it busy for 300 ms.
// The argument "measure" prints the milliseconds that each step, and idling, really took.
const { execSync } = require('node:child_process');

function sleeper() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 400);
}
function shell() {
  execSync('sleep 0.3');
}
function hog() {
  for (const end = performance.now() + 200; performance.now() < end; );
}
function chatter(end = performance.now() + 300) {
  for (const pause = performance.now() + 1; performance.now() < pause; );
  if (performance.now() < end) setImmediate(chatter, end);
}
execSync('sleep 0.02'); // this runs an event loop of its own, before the real one starts
const steps = [sleeper, shell, hog, chatter];
const took = new Map();
if (process.argv[2] === 'measure') {
  process.on('exit', () => took.set('idle', performance.nodeTiming.idleTime).forEach((ms, name) => console.log(name, ms)));
}
setTimeout(function next() {
  const step = steps.shift(), start = performance.now();
  step();
  took.set(step.name, performance.now() - start);
  if (steps.length > 0) setTimeout(next, 200);
}, 200);

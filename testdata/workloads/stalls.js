// Node.js only. Truth: the event loop stalls for 300 ms or a little more, once in atStart at the top level, and
// three times each in getVersion, which blocks, and in hog, which computes. It prints how long each took in all.
// The argument "attach" has it wait for a line of input first, and "busy" keeps the loop turning in between.
const { execSync } = require('node:child_process');
const has = (argument) => process.argv.includes(argument);

function atStart() {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300);
}
function getVersion() {
  execSync('sleep 0.3');
}
function hog() {
  for (const end = performance.now() + 300; performance.now() < end; );
}
const took = new Map();
function measure(step) {
  const start = performance.now();
  step();
  took.set(step.name, (took.get(step.name) ?? 0) + performance.now() - start);
}
const steps = [getVersion, hog, getVersion, hog, getVersion, hog];
let done = false;
function next() {
  const step = steps.shift();
  done = !step;
  if (done) return took.forEach((ms, name) => console.log(name, ms));
  measure(step);
  setTimeout(next, 150);
}
function turn() {
  if (!done) setImmediate(turn);
}
function begin() {
  if (has('busy')) turn();
  setTimeout(next, 150);
}
if (has('attach')) {
  process.stdin.once('data', () => (process.stdin.destroy(), begin()));
  console.log('ready');
} else {
  measure(atStart);
  begin();
}

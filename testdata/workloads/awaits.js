// Tasks await at three lines, each of which ends with its function's name: for one turn, for a few ms, and for long enough to be moved
// to the old space. All the while the loop is busy and makes garbage. For each line on its input, the program
// prints for how many ms in all each of those lines has been awaited so far, by its own clock.
const waits = { brief: { sum: 0, open: 0 }, middling: { sum: 0, open: 0 }, long: { sum: 0, open: 0 } };
function begin(wait) {
  wait.sum -= performance.now();
  wait.open++;
}
function end(wait) {
  wait.sum += performance.now();
  wait.open--;
}
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms * (0.5 + Math.random())));

async function brief() {
  begin(waits.brief);
  await new Promise(setImmediate); // brief
  end(waits.brief);
}
async function middling() {
  begin(waits.middling);
  await sleep(4); // middling
  end(waits.middling);
}
async function long() {
  begin(waits.long);
  await sleep(150); // long
  end(waits.long);
}

const kept = [];
async function task(step) {
  for (let n = 0; ; n++) {
    await step();
    kept[n % 4] = Array.from({ length: 200 }, (_, i) => ({ i }));
  }
}
for (const [step, count] of [[brief, 8], [middling, 12], [long, 20]]) for (let i = 0; i < count; i++) task(step);

process.stdin.on('data', () => {
  const now = performance.now();
  console.log(JSON.stringify(Object.fromEntries(Object.entries(waits).map(([name, { sum, open }]) => [name, sum + open * now]))));
});

// Each function named in_X burns CPU, and is awaited by exactly the functions that `awaiters` lists for it, nearest first.
// Every awaiting function waits on the line that ends with its name. in_shared runs 90% for ninety and 10% for ten.
// It runs for as many ms of CPU time as its argument says, or until it is killed. `--hooks` turns promise hooks on.
const awaiters = {
  in_plain: 'plain2 plain1 round main',
  in_all: 'all round main',
  in_allSettled: 'allSettled round main',
  in_race: 'race round main',
  in_any: 'any round main',
  in_then: 'then round main',
  in_callback: 'callback round main',
  in_returned: 'returned round main',
  in_returnedAtOnce: 'returnedAtOnce round main',
  in_thenable: 'thenable round main',
  in_generator: 'forAwait round main',
  in_belowGenerator: 'yielding forAwait round main',
  in_rejection: 'rejection round main',
  in_firstPart: 'firstPart round main',
  in_cleaned: 'cleaned round main',
  in_unawaited: '',
  in_loser: '',
};

let sink = 0;
function burn() {
  for (let i = 0; i < 2e5; i++) sink = (sink * 31 + i) | 0;
}
const turn = () => new Promise((resolve) => setImmediate(resolve));
const after = (work) => async () => {
  await turn();
  work();
};

async function plain2() {
  await after(function in_plain() { burn(); })(); // plain2
}
async function plain1() {
  await null;
  await plain2(); // plain1
}
async function all() {
  await Promise.all([1, 2].map(after(function in_all() { burn(); }))); // all
}
async function allSettled() {
  await Promise.allSettled([after(function in_allSettled() { burn(); })()]); // allSettled
}
async function race() {
  await Promise.race([new Promise(() => {}), after(function in_race() { burn(); })()]); // race
}
async function any() {
  await Promise.any([new Promise(() => {}), after(function in_any() { burn(); })()]); // any
}
async function then() {
  await after(function in_then() { burn(); })().then(() => 1).catch(() => 2).finally(() => 3); // then
}
async function callback() {
  await turn().then(function in_callback() { burn(); }).then(() => 1); // callback
}
const passOn = async (work) => after(work)();
async function returned() {
  await passOn(function in_returned() { burn(); }); // returned
}
async function in_returnedAtOnce() {
  await null;
  burn();
}
async function returnedAtOnce() {
  await (async () => in_returnedAtOnce())(); // returnedAtOnce
}
async function thenable() {
  // oxlint-disable-next-line unicorn/no-thenable
  await { then: function in_thenable(resolve) { burn(); resolve(); } }; // thenable
}
async function* yielding() {
  await turn();
  (function in_generator() { burn(); })();
  yield 1;
  await after(function in_belowGenerator() { burn(); })(); // yielding
}
async function forAwait() {
  for await (const n of yielding()) sink += n; // forAwait
}
async function catching() {
  try {
    await turn().then(() => Promise.reject(1));
  } catch {
    (function in_rejection() { burn(); })();
  }
}
async function rejection() {
  await catching(); // rejection
}
async function in_firstPart() {
  burn();
  await null;
}
async function resumed() {
  await turn();
  await in_firstPart();
}
async function firstPart() {
  await resumed(); // firstPart
}
async function cleaned() {
  const work = after(function in_cleaned() { burn(); })();
  work.catch(() => {});
  await work; // cleaned
}
async function unawaited() {
  after(function in_unawaited() { burn(); })();
  await Promise.race([null, after(function in_loser() { burn(); })()]);
  await turn();
}

const shared = after(function in_shared() { burn(); });
async function ninety() {
  await shared(); // ninety
}
async function ten() {
  await shared(); // ten
}

let calls = 0;
const shapes = [plain1, all, allSettled, race, any, then, callback, returned, returnedAtOnce, thenable, forAwait, rejection, firstPart, cleaned, unawaited];
async function round() {
  for (const shape of [...shapes, ...shapes.map(() => (++calls % 10 ? ninety : ten))]) {
    await shape(); // round
  }
}
async function main(limit) {
  await turn();
  while (!(process.cpuUsage().user / 1000 > limit)) {
    await round(); // main
  }
}

if (process.argv.includes('--hooks')) require('async_hooks').createHook({ init() {}, before() {} }).enable();
console.log(JSON.stringify(awaiters));
main(Number(process.argv[2]));

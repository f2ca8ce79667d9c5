// Runs JavaScriptCore's sampler in this thread, and writes what it gathers for jsprof.
// It adds no signal handler: one would wait for the event loop, and so hold off Ctrl-C.
'use strict';

const DRAIN_INTERVAL_MS = 100;

const LOADERS = /node_modules[\\/](?:vitest|vite-node|jest-runtime|jiti)[\\/]/;

/**
 * Tells a loader's output, which Bun does not map, from the file whose path it has.
 * A module that is still awaiting at its top level is not in the cache either.
 * @param {string} url
 */
function isEvaluated(url) {
  if (!/^(?:\/|\w:)/.test(url) || url === Bun.main || url in require.cache) return false;
  return Object.keys(require.cache).some((path) => LOADERS.test(path));
}

/** @param {string} prefix */
function sample(prefix) {
  const { startSamplingProfiler, samplingProfilerStackTraces } = require('bun:jsc');
  const { openSync, writeFileSync } = require('node:fs');
  // A test's fake timers replace these.
  const { now } = Date;
  const { stringify } = JSON;
  const thread = Bun.isMainThread ? 0 : require('node:worker_threads').threadId;
  const out = openSync(`${prefix}${process.pid}-${thread}-${now()}`, 'wx', 0o600);
  /** @type {Map<number, boolean>} */
  const evaluated = new Map();
  const drain = () => {
    const gathered = samplingProfilerStackTraces();
    for (const source of gathered.sources ?? []) {
      if (!source.url) continue;
      if (!evaluated.has(source.sourceID)) evaluated.set(source.sourceID, isEvaluated(source.url));
      if (evaluated.get(source.sourceID)) source.evaluated = true;
    }
    try {
      writeFileSync(out, `${now()} ${stringify(gathered)}\n`);
    } catch {
      // A full disk is not the program's problem.
    }
  };
  startSamplingProfiler();
  setInterval(drain, DRAIN_INTERVAL_MS).unref();
  process.on('exit', drain);
  // The program's own exit handlers are added later, and would run after the last drain.
  process.on('newListener', (event, listener) => {
    if (event === 'exit' && listener !== drain) queueMicrotask(() => process.off('exit', drain).on('exit', drain));
  });
  try {
    // The test runner has no exit event.
    if (Bun.isMainThread) require('bun:test').afterAll(drain);
  } catch {
    // This is not the test runner.
  }
}

/**
 * Workers inherit no preloads, so their constructor is made to pass this one on.
 * @param {{ Worker: any }} holder
 */
function followWorkers(holder) {
  holder.Worker = new Proxy(holder.Worker, {
    construct(target, [script, options], derived) {
      const preload = [...new Set([options?.preload ?? [], __filename].flat())];
      return Reflect.construct(target, [script, { ...options, preload }], derived);
    },
  });
}

const started = Symbol.for('jsprof');
const prefix = process.env.JSPROF_JSC_LOG;
// `bun test` loads a preload again for each file.
if (prefix && !(started in process)) {
  Object.defineProperty(process, started, {});
  try {
    followWorkers(require('node:worker_threads'));
    followWorkers(/** @type {any} */ (globalThis));
    sample(prefix);
  } catch {
    // The program runs on unprofiled, and jsprof says that it has no samples.
  }
}

// Runs JavaScriptCore's sampler in the jsc shell, which has no exit event and cannot append to a file.
{
  const shell = /** @type {any} */ (globalThis);
  const { setTimeout: later, quit } = shell;
  const { now } = Date;
  const { stringify } = JSON;
  const DRAIN_INTERVAL_MS = 100;
  let files = 0;
  let timers = 0;
  let drained = now();

  const drain = () => {
    drained = now();
    const gathered = samplingProfilerStackTraces();
    if (gathered.traces.length > 0) writeFile(JSPROF_PATH + String(files++).padStart(8, '0'), `${drained} ${stringify(gathered)}\n`);
  };
  // This runs in a task of its own, so that it comes after the promises that a timer settled.
  const afterTimer = () => {
    if (timers === 0 || now() - drained >= DRAIN_INTERVAL_MS) drain();
  };
  shell.setTimeout = (/** @type {() => void} */ callback, /** @type {number} */ delay) => {
    timers++;
    return later(() => {
      timers--;
      later(afterTimer, 0);
      callback();
    }, delay);
  };
  shell.quit = (/** @type {unknown[]} */ ...args) => {
    drain();
    quit(...args);
  };
  Object.defineProperty(shell, Symbol.for('jsprof'), {
    value() {
      drain();
      later(afterTimer, 0);
    },
  });
  startSamplingProfiler();
}

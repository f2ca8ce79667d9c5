// Passes V8's logging flags on to the Node.js processes that this one starts, since
// NODE_OPTIONS refuses them, and hides them from the program.
'use strict';

/**
 * Wraps the two bindings below node:child_process, since loading that module would
 * add tens of milliseconds to the log of every process.
 * @param {string[]} flags
 * @param {string} logs
 */
function passOn(flags, logs) {
  /**
   * @param {string} file
   * @param {string[]} args
   */
  const withFlags = (file, args) => {
    const takesThem = /(^|[\\/])node(js)?(\.exe)?$/i.test(file) && require('node:fs').existsSync(require('node:path').dirname(logs));
    return takesThem ? args.toSpliced(1, 0, ...flags) : args;
  };
  /** @param {{ spawn: Function }} holder */
  const wrap = (holder) => {
    const { spawn } = holder;
    holder.spawn = function (/** @type {any} */ first, /** @type {any[]} */ ...rest) {
      // Newer versions pass the file and arguments in place of one object.
      if (typeof first === 'string' && Array.isArray(rest[0])) rest[0] = withFlags(first, rest[0]);
      else if (Array.isArray(first?.args) && first.uid === undefined) first = { ...first, args: withFlags(first.file, first.args) };
      return spawn.call(this, first, ...rest);
    };
  };
  const node = /** @type {any} */ (process);
  const { noDeprecation } = node;
  if (!noDeprecation) node.noDeprecation = true;
  try {
    wrap(node.binding('process_wrap').Process.prototype);
    wrap(node.binding('spawn_sync'));
  } finally {
    if (!noDeprecation) delete node.noDeprecation;
  }
}

/**
 * Profiles a process that was started without the flags, as by its full path from a shell.
 * @param {string} logs
 * @param {number} interval
 */
function profileFromWithin(logs, interval) {
  const { writeFileSync, renameSync } = require('node:fs');
  const session = new (require('node:inspector').Session)();
  const path = `${logs}${process.pid}-${Date.now()}`;
  session.connect();
  session.post('Profiler.enable');
  session.post('Profiler.setSamplingInterval', { interval });
  session.post('Profiler.start');
  process.on('exit', () => {
    session.post('Profiler.stop', (error, result) => {
      try {
        if (error) return;
        writeFileSync(`${path}.draft`, `${JSON.stringify(result.profile)}\n`, { mode: 0o600 });
        renameSync(`${path}.draft`, `${path}.cpuprofile`);
      } catch {
        // jsprof has ended, or the disk is full.
      }
    });
    session.disconnect();
  });
}

// Deno and Electron read NODE_OPTIONS too.
if (!('Deno' in globalThis || 'Bun' in globalThis || 'electron' in process.versions) && process.env.JSPROF_NODE) {
  try {
    /** @type {{ flags: string[], logs: string, interval: number }} */
    const { flags, logs, interval } = JSON.parse(process.env.JSPROF_NODE);
    const logging = process.execArgv.some((flag) => flags.includes(flag) && flag.startsWith('--logfile='));
    // Programs hand execArgv to workers, which refuse V8's flags.
    if (logging) process.execArgv = process.execArgv.filter((flag) => !flags.includes(flag));
    else if (require('node:worker_threads').isMainThread) profileFromWithin(logs, interval);
    passOn(flags, logs);
  } catch {
    // The program runs on, whatever jsprof misses.
  }
}

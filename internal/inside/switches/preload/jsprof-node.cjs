// Passes V8's logging flags on to the Node.js processes that this one starts, since
// NODE_OPTIONS refuses them, and hides them from the program.
'use strict';

/**
 * @param {string} file a program
 * @param {string} logs
 */
const takesFlags = (file, logs) => /(^|[\\/])node(js)?(\.exe)?$/i.test(file) && require('node:fs').existsSync(require('node:path').dirname(logs));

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
    return takesFlags(file, logs) ? [args[0], ...flags, ...args.slice(1)] : args;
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
 * Runs this process's command again as a child, which gets the flags, and ends as that does. On Windows no script can
 * stand in for node.exe, and npm starts everything through cmd.exe. The child shares the console, and so gets Ctrl-C
 * itself; libuv ends it if this process is killed. It returns only if the program must run here.
 * @param {string} logs
 */
function handOver(logs) {
  const ownsChannel = process.send || /--inspect/.test(`${process.execArgv} ${process.env.NODE_OPTIONS}`);
  if (ownsChannel || !takesFlags(process.execPath, logs)) return;
  const signals = ['SIGINT', 'SIGBREAK', 'SIGHUP'];
  const ignore = () => {};
  for (const signal of signals) process.on(signal, ignore);
  const args = [...process.execArgv, '--', ...process.argv.slice(1)];
  const { status } = require('node:child_process').spawnSync(process.execPath, args, { stdio: 'inherit', argv0: process.argv0 });
  if (status !== null) /** @type {any} */ (process).reallyExit(status);
  for (const signal of signals) process.off(signal, ignore);
}

/**
 * Stops V8's ticks before an abrupt exit. On Windows that frees what C++ streams need while
 * V8's own thread still writes ticks to one, and the process would end in a crash.
 */
function stopTicksAtExit() {
  // Compiling this at its first call is logged, and so waits for a tick that is being written.
  function awaitLog() {}
  const stop = () => {
    require('node:v8').setFlagsFromString('--no-prof --no-prof-cpp');
    awaitLog();
  };
  const node = /** @type {any} */ (process);
  const { reallyExit } = node;
  node.reallyExit = (/** @type {number} */ status) => {
    stop();
    reallyExit.call(process, status);
  };
  // An uncaught exception does not pass through there.
  process.on('exit', (status) => status && stop());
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
    passOn(flags, logs);
    const onWindows = process.platform === 'win32';
    // A worker cannot change folders. Asking node:worker_threads would load many modules.
    if ((onWindows || !logging) && !('disabled' in process.chdir)) {
      // A child that still had no flags would hand over in turn, for ever.
      if (onWindows && !logging && !process.execArgv.includes('--log-code')) handOver(logs);
      if (logging) stopTicksAtExit();
      else profileFromWithin(logs, interval);
    }
  } catch {
    // The program runs on, whatever jsprof misses.
  }
}

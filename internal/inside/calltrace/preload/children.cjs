'use strict';
// The program sees its own NODE_OPTIONS and execArgv. What jsprof adds to them is
// taken out at the start, and put back for each child process and worker.

const { existsSync } = require('node:fs');
const threads = require('node:worker_threads');
const { internalBinding } = require('./internals.cjs');
const { apply, construct, onProcessEvent, patch, patchClass } = require('./patch.cjs');

/** @typedef {import('./main.cjs').Config} Config */

const VARIABLE = 'NODE_OPTIONS=';
const USUAL_STACK_KB = process.arch === 'arm64' ? 864 : 984;
const threadIdOf = /** @type {() => number} */ (Object.getOwnPropertyDescriptor(threads.Worker.prototype, 'threadId')?.get);

/**
 * @param {Config} config
 * @param {string | undefined} options the user's
 */
const withPreload = ({ option }, options) => (options === undefined ? option : `${option} ${options}`);

/** @param {string | undefined} options */
function setOptions(options) {
  if (options === undefined) delete process.env.NODE_OPTIONS;
  else process.env.NODE_OPTIONS = options;
}

/**
 * A program may outlive the trace.
 * @param {Config} config
 */
const canTrace = ({ path }) => existsSync(path);

/** @param {Config} config */
function hideOptions({ option, stackOption }) {
  const options = process.env.NODE_OPTIONS;
  if (options?.includes(option)) setOptions(options === option ? undefined : options.replace(`${option} `, '').replace(option, ''));
  const at = process.execArgv.indexOf(stackOption);
  if (at < 0) return;
  process.execArgv.splice(at, 1);
  // The thread keeps its stack. While any flag is off its default, V8 refuses the compiled
  // code that Node has for its own modules, and that which the program has kept.
  if (threads.isMainThread && !process.execArgv.some((flag) => flag.replace('_', '-').startsWith('--stack-size'))) {
    internalBinding('v8').setFlagsFromString(`--stack-size=${USUAL_STACK_KB}`);
  }
}

/**
 * @param {Config} config
 * @param {{file: string, args: string[], envPairs: string[]}} command whose arrays are changed
 */
function traceCommand(config, { file, args, envPairs }) {
  const isNode = /(^|[\\/])node(js|\.exe)?$/.test(file);
  // With no PATH, a program is being given an exact environment, and is unlikely to find Node.
  if (!envPairs || !canTrace(config) || !(isNode || envPairs.some((pair) => /^PATH=/i.test(pair)))) return;
  const at = envPairs.findIndex((pair) => pair.startsWith(VARIABLE));
  if (at < 0) envPairs.push(VARIABLE + withPreload(config, undefined));
  else envPairs[at] = VARIABLE + withPreload(config, envPairs[at].slice(VARIABLE.length));
  if (isNode && config.stackOption) args.splice(1, 0, config.stackOption);
}

/** @param {Config} config */
function traceProcesses(config) {
  /** @type {Parameters<typeof patch>[2]} */
  function spawn(original, receiver, args) {
    // Newer versions pass the command field by field.
    const byField = typeof args[0] === 'string';
    const given = byField ? { file: args[0], args: args[1], envPairs: args[3] } : args[0];
    const command = { ...given, args: [...(given.args ?? [])], envPairs: given.envPairs && [...given.envPairs] };
    traceCommand(config, command);
    return apply(original, receiver, byField ? args.with(1, command.args).with(3, command.envPairs) : [command]);
  }
  patch(internalBinding('process_wrap').Process.prototype, 'spawn', spawn);
  patch(internalBinding('spawn_sync'), 'spawn', spawn);
}

/**
 * @param {Config} config
 * @param {(thread: number) => void} ended
 */
function traceWorkers(config, ended) {
  patchClass(threads, 'Worker', (Worker, args, newTarget) => {
    const options = args[1] ?? {};
    const own = process.env.NODE_OPTIONS;
    // A worker takes its options from its env if it has one, from this thread's if it has execArgv, and else inherits them.
    const tracing = canTrace(config);
    if (tracing && typeof options.env === 'object' && options.env !== null) {
      args[1] = { __proto__: options, env: { ...options.env, NODE_OPTIONS: withPreload(config, options.env.NODE_OPTIONS) } };
    } else if (tracing && options.execArgv) {
      setOptions(withPreload(config, own));
    }
    try {
      const worker = construct(Worker, args, newTarget);
      const thread = apply(threadIdOf, worker, []);
      return worker.once('exit', () => ended(thread));
    } finally {
      setOptions(own);
    }
  });
}

/** The sender is thread 1. The program's workers keep the ids that they would have without it. */
function hideSender() {
  const { getCallerLocation } = internalBinding('util');
  /** @param {number} id */
  const shown = (id) => (id > 1 ? id - 1 : id);
  Object.defineProperty(threads.Worker.prototype, 'threadId', {
    get() {
      const id = apply(threadIdOf, this, []);
      return getCallerLocation?.()?.[2] === 'node:internal/worker' ? id : shown(id); // Node routes messages by it
    },
  });
  Reflect.set(threads, 'threadId', shown(threads.threadId));
  patch(threads, 'postMessageToThread', (post, receiver, args) => apply(post, receiver, args[0] > 0 ? args.with(0, args[0] + 1) : args));
  onProcessEvent('workerMessage', (emit, args) => emit(args.with(2, shown(args[2]))));
}

module.exports = { hideOptions, hideSender, traceProcesses, traceWorkers };

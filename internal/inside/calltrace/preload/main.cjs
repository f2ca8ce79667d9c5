'use strict';
// The preload of `jsprof trace`. Node runs it in each process and worker ahead of the program.

const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const vm = require('node:vm');
const { getEnvironmentData, setEnvironmentData } = require('node:worker_threads');

/**
 * The settings that preload.go writes.
 * @typedef {object} Config
 * @property {string} path of the file that holds them, which is removed when the trace ends
 * @property {import('node:net').NetConnectOpts} address
 * @property {string} secret opens each connection
 * @property {string} option loads this file, in NODE_OPTIONS
 * @property {string} stackOption makes up for the probes' room on the stack; may be empty
 * @property {string} cache a folder; may be empty
 * @property {boolean} timed
 * @property {string} include
 * @property {string} exclude
 * @property {string} pathFlags
 */

/**
 * @typedef {object} Tracer
 * @property {import('./events.cjs').Events} events
 * @property {unknown[]} probes
 * @property {ReturnType<typeof import('./scripts.cjs')>} scripts
 * @property {Tracer['scripts']['instrument']} instrument
 * @property {Tracer['scripts']['giveUp']} giveUp
 * @property {(context: object | null) => void} prepare a global object for code with probes
 * @property {() => number} clockTime in milliseconds since 1970
 */

/** The modules that run in a context of their own. */
const ISOLATED = ['./edits.cjs', './names.cjs', './parser.cjs', './rewrite.cjs', './scripts.cjs', './skim.cjs'];

/**
 * Returns a function that runs CommonJS modules, all in one new context.
 * @param {Record<string, string>} sources by name
 */
function isolatedLoader(sources) {
  const { compileFunction } = vm;
  const parsingContext = vm.createContext(Object.create(null), { name: 'jsprof' });
  // A vm context's globals are slow to look up.
  const globals = ['Object', 'Array', 'String', 'RegExp', 'Map', 'Set', 'JSON'];
  const values = vm.runInContext(`[${globals}]`, parsingContext);
  // A module may be loaded after the program has changed the built-ins of its own context.
  const parameters = ['module', 'exports', 'require', ...globals];
  /** @type {Record<string, unknown>} */
  const loaded = Object.create(null);
  /**
   * @param {string} name
   * @returns {any}
   */
  return function load(name) {
    if (!(name in loaded)) {
      const module = { exports: {} };
      const options = { __proto__: null, parsingContext, filename: join(__dirname, name) };
      const run = compileFunction(sources[name], parameters, options);
      run(module, module.exports, load, ...values);
      loaded[name] = module.exports;
    }
    return loaded[name];
  };
}

/** Workers inherit the path of the settings under this key, since the option is hidden by then. */
const INHERITED = 'jsprof.settings';

/**
 * Returns the settings of the innermost trace that still runs. preload.go says how the option names them.
 * @returns {Config | undefined}
 */
function findConfig() {
  // Unlike a regular expression, this leaves the program's RegExp.$1 alone.
  const named = (process.env.NODE_OPTIONS ?? '').replaceAll('\\', '/').split('/run-').slice(1);
  const paths = named.map((rest) => Buffer.from(rest.split('/')[0], 'base64url').toString());
  for (const path of [getEnvironmentData(INHERITED), ...paths]) {
    try {
      if (typeof path === 'string') return JSON.parse(readFileSync(path, 'utf8'));
    } catch {
      // That trace has ended, and the program runs on without it.
    }
  }
  return undefined;
}

/** @param {Config} config */
function start(config) {
  if (Number.parseInt(process.versions.node) < 20) throw new Error('version 20 or later is needed');
  const { internalBinding, requireInternal } = require('./internals.cjs');
  const { hideOptions, hideSender, traceProcesses, traceWorkers } = require('./children.cjs');
  hideOptions(config);
  const { hideProbes, trailer } = require('./errors.cjs');
  const { createEvents, FIRST_ID } = require('./events.cjs');
  const { Ring } = require('./ring.cjs');
  const { connect, describeThread, drainAtExit, tellSender } = require('./thread.cjs');

  setEnvironmentData(INHERITED, config.path);
  const ring = new Ring();
  connect(ring, config);
  const { now, getTimeOriginTimestamp } = requireInternal('internal/perf/utils');
  const events = createEvents(ring, now, config.timed);
  events.send(JSON.stringify({ type: 'thread', ...describeThread() }));

  const load = isolatedLoader({
    ...Object.fromEntries(ISOLATED.map((name) => [name, readFileSync(join(__dirname, name), 'utf8')])),
    acorn: internalBinding('builtins').natives['internal/deps/acorn/acorn/dist/acorn'],
  });
  const cached = require('./cache.cjs')(config.cache, require('./compiled.cjs')(config));
  /** @type {Tracer['scripts']} */
  const scripts = load('./scripts.cjs')(() => load('acorn'), { ...config, cached, trailer, firstID: FIRST_ID, send: events.send });
  const timeOrigin = getTimeOriginTimestamp?.() ?? performance.timeOrigin; // which loads ten modules
  /** @type {Tracer} */
  const tracer = {
    events,
    scripts,
    probes: require('./probes.cjs')(events),
    instrument: (url, source, kinds, place) => events.aside(() => scripts.instrument(url, source, kinds, place)),
    giveUp: (url, error) => events.aside(() => scripts.giveUp(url, error)),
    prepare: (context) => prepare(context),
    clockTime: () => timeOrigin + now(),
  };
  const prepare = require('./realm.cjs')(tracer);
  const traceLoaders = require('./loaders.cjs');

  prepare(null);
  hideProbes(scripts);
  hideSender();
  drainAtExit(ring, events);
  traceProcesses(config);
  traceWorkers(config, tellSender);
  traceLoaders(tracer);
}

// Node's test runner passes its options on, and one jsprof may trace another.
if (vm.runInThisContext('typeof $jp_') === 'undefined' && !process.versions.bun && !process.versions.deno) {
  try {
    const config = findConfig();
    if (config) start(config);
  } catch (error) {
    // The parent process of --test and of --watch has no inspector, and runs none of the program.
    if (!String(error).includes('without a V8::Inspector')) {
      process.stderr.write(`jsprof: cannot trace process ${process.pid} (Node.js ${process.version}): ${error}\n`);
    }
  }
}
for (const path of Object.keys(require.cache)) {
  if (path.startsWith(__dirname)) delete require.cache[path];
}

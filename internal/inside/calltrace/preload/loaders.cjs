'use strict';
// Steps in wherever Node compiles a program's code.

const Module = require('node:module');
const { pathToFileURL } = require('node:url');
const vm = require('node:vm');
const { internalBinding, requireInternal } = require('./internals.cjs');
const { apply, construct, disguise, patch, patchClass } = require('./patch.cjs');

/** @typedef {import('./main.cjs').Tracer} Tracer */
/** @typedef {import('./scripts.cjs').Script} Script */

const { compileFunction } = vm;
const TRANSLATORS = 'internal/modules/esm/translators';
const COMMONJS_PARAMETERS = ['exports', 'require', 'module', '__filename', '__dirname'];

/**
 * Returns why V8 refuses a CommonJS module, if it does.
 * @param {string} text
 */
function compileError(text) {
  try {
    compileFunction(text, COMMONJS_PARAMETERS);
    return undefined;
  } catch (error) {
    return /** @type {Error} */ (error).name === 'SyntaxError' ? error : undefined;
  }
}

/** @param {Tracer} tracer */
function traceCommonJS(tracer) {
  const { events, instrument, giveUp } = tracer;
  patch(Module.prototype, '_compile', (compile, module, args) => {
    const { 0: content, 1: filename } = args;
    if (typeof content !== 'string' || typeof filename !== 'string') return apply(compile, module, args);
    if (filename[0] === '[' && filename.endsWith(']-wrapper')) return traceEval(tracer, filename, module, apply(compile, module, args));

    let { 0: source, 2: format } = args;
    if (format?.endsWith?.('typescript')) {
      source = requireInternal('internal/modules/typescript').stripTypeScriptModuleTypes(source, filename);
      format = format.slice(0, -'-typescript'.length) || undefined;
    }
    const script = instrument(filename, source, format ? [format] : ['commonjs', 'module']);
    if (!script) return apply(compile, module, args);

    const isModule = script.kind === 'module'; // which has probes for its top level
    const depth = isModule ? events.state.depth : events.enter(script.id);
    let returned = false;
    try {
      const result = apply(compile, module, [script.text, filename, format]);
      returned = true;
      return result;
    } finally {
      events.leave(depth);
      // Catching and throwing again would make this the place that a crash points to.
      const error = returned || isModule ? undefined : compileError(script.text);
      if (error) {
        giveUp(filename, error);
        // oxlint-disable-next-line no-unsafe-finally
        return apply(compile, module, args);
      }
    }
  });
}

/**
 * Node runs the code of --eval, of standard input and of an eval worker through a wrapper module.
 * @param {Tracer} tracer
 * @param {string} wrapperName
 * @param {{filename: string}} module
 * @param {Function} wrapper
 */
function traceEval({ events, instrument, giveUp }, wrapperName, module, wrapper) {
  const name = wrapperName.slice(0, -'-wrapper'.length);
  const source = Reflect.get(process, '_eval');
  const script = typeof source === 'string' ? instrument(name, source, ['script']) : undefined;
  if (!script) return wrapper;
  const { makeContextifyScript, runScriptInThisContext } = requireInternal('internal/vm');
  const base = pathToFileURL(module.filename).href;
  /** @type {(specifier: string, referrer: unknown, attributes: unknown) => unknown} */
  const importModule = (specifier, _, attributes) =>
    requireInternal('internal/modules/esm/loader').getOrInitializeCascadedLoader().import(specifier, base, attributes);
  /** @type {unknown} */
  let compiled;
  try {
    compiled = makeContextifyScript(script.text, name, 0, 0, undefined, false, undefined, Symbol(name), importModule);
  } catch (error) {
    giveUp(name, error);
    return wrapper;
  }
  return () => {
    const depth = events.enter(script.id);
    try {
      return runScriptInThisContext(compiled, true, false);
    } finally {
      events.leave(depth);
    }
  };
}

/**
 * A CommonJS module that is imported skips _compile if a loader, or the stripping of types, gave its text.
 * @param {Tracer} tracer
 */
function traceImportedCommonJS({ instrument, giveUp }) {
  patch(internalBinding('contextify'), 'compileFunctionForCJSLoader', (compile, receiver, args) => {
    const compiled = apply(compile, receiver, args);
    const script = instrument(args[1], args[0], ['function']);
    try {
      return script ? apply(compile, receiver, args.with(0, script.text)) : compiled;
    } catch (error) {
      giveUp(args[1], error);
      return compiled;
    }
  });
  // Where Node starts with its caller loaded, that holds the function as it was.
  const caller = requireInternal('internal/bootstrap/realm').BuiltinModule.map.get(TRANSLATORS);
  if (caller.loaded) {
    const { translators } = caller.exports;
    caller.loaded = false;
    for (const [format, translate] of caller.compileForInternalLoader().translators) translators.set(format, translate);
  }
}

/** @param {Tracer} tracer */
function traceModules({ instrument, giveUp, prepare }) {
  // By this point loaders have had their say, and types have been stripped.
  const utils = requireInternal('internal/modules/esm/utils');
  patch(utils, 'compileSourceTextModule', (compile, receiver, args) => {
    // Node's own stand-ins for CommonJS and Wasm modules come this way too.
    const { 0: url, 1: source } = args;
    const script = typeof source === 'string' && !source.includes('import.meta.done();') && instrument(url, source, ['module']);
    try {
      if (script) return apply(compile, receiver, args.with(1, script.text));
    } catch (error) {
      giveUp(url, error);
    }
    return apply(compile, receiver, args);
  });
  if (!utils.compileSourceTextModule) {
    const { translators } = requireInternal(TRANSLATORS);
    const translate = translators.get('module');
    translators.set('module', /** @this {unknown} */ function (/** @type {string} */ url, /** @type {unknown} */ source, /** @type {unknown} */ isMain) {
      return apply(translate, this, [url, instrument(url, String(source), ['module'])?.text ?? source, isMain]);
    });
  }

  patchClass(vm, 'SourceTextModule', (SourceTextModule, args, newTarget) => {
    const { 0: source, 1: options } = args;
    const url = options?.identifier ?? 'vm:module';
    const script = typeof source === 'string' && !options?.cachedData && instrument(url, source, ['module'], options);
    if (script) {
      try {
        const module = construct(SourceTextModule, args.with(0, script.text), newTarget);
        prepare(options?.context ?? null);
        return module;
      } catch (error) {
        giveUp(url, error);
      }
    }
    return construct(SourceTextModule, args, newTarget);
  });
}

/**
 * The program keeps the vm.Script that it asked for, with its own errors and cached data.
 * Running it runs a twin that has probes.
 * @param {Tracer} tracer
 */
function traceScripts({ events, instrument, giveUp, prepare }) {
  const { ContextifyScript } = internalBinding('contextify');
  /** @type {WeakMap<object, {id: number, twin: object}>} */
  const twins = new WeakMap();

  /**
   * @param {Function} _
   * @param {any[]} args
   * @param {Function} newTarget
   */
  function create(_, args, newTarget) {
    const compiled = construct(ContextifyScript, args, newTarget);
    const { 0: source, 1: filename, 2: lineOffset, 3: columnOffset } = args;
    const script = instrument(filename, source, ['script'], { lineOffset, columnOffset });
    if (!script) return compiled;
    try {
      const uncached = [script.text, filename, lineOffset, columnOffset, undefined, false, ...args.slice(6)];
      twins.set(compiled, { id: script.id, twin: script.text === source ? compiled : construct(ContextifyScript, uncached) });
    } catch (error) {
      giveUp(filename, error);
    }
    return compiled;
  }
  Object.setPrototypeOf(vm.Script, disguise(ContextifyScript, { construct: create }));

  patch(ContextifyScript.prototype, 'runInContext', (run, compiled, args) => {
    const traced = twins.get(compiled);
    if (!traced) return apply(run, compiled, args);
    prepare(args[0]);
    const depth = events.enter(traced.id);
    try {
      return apply(run, traced.twin, args);
    } finally {
      events.leave(depth);
    }
  });

  patch(vm, 'compileFunction', (compile, receiver, args) => {
    const compiled = apply(compile, receiver, args);
    const { 0: source, 1: parameters, 2: options } = args;
    const filename = options?.filename || 'vm:function';
    const script = instrument(filename, source, ['function'], options);
    if (!script) return compiled;
    try {
      prepare(options?.parsingContext ?? null);
      const twin = apply(compile, receiver, [script.text, parameters, { ...options, cachedData: undefined, produceCachedData: false }]);
      return Object.assign(twin, compiled); // its cachedData and the like
    } catch (error) {
      giveUp(filename, error);
      return compiled;
    }
  });
}

/** @param {Tracer} tracer */
module.exports = function traceLoaders(tracer) {
  traceCommonJS(tracer);
  traceImportedCommonJS(tracer);
  traceModules(tracer);
  traceScripts(tracer);
};

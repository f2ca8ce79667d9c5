'use strict';
// Has Node keep the compiled code of rewritten modules, in a folder of jsprof's. Node checks each
// entry against the module's text, ids included. cache.go bounds the folder.

const Module = require('node:module');
const { join } = require('node:path');
const { apply, patch } = require('./patch.cjs');

/** Rewritten code must not replace the program's own in the cache that it asks for. */
function refuseProgramsCache() {
  patch(Module, 'enableCompileCache', (enable, receiver, args) => {
    if (process.env.NODE_DISABLE_COMPILE_CACHE !== undefined) return apply(enable, receiver, args);
    process.env.NODE_DISABLE_COMPILE_CACHE = '1';
    try {
      return apply(enable, receiver, args);
    } finally {
      delete process.env.NODE_DISABLE_COMPILE_CACHE;
    }
  });
}

/**
 * Returns a function that turns the cache on. Filling it takes time, which only a program that is traced again repays.
 * @param {import('./main.cjs').Config} config
 */
module.exports = function prepareCompileCache({ cache, timed }) {
  const { enableCompileCache, constants } = Module;
  const folder = join(cache, timed ? 'times' : 'counts');
  // V8's coverage is less precise for code that comes from a cache.
  let isWanted = Boolean(enableCompileCache) && !process.env.NODE_V8_COVERAGE;
  let isOurs = false;
  refuseProgramsCache();
  patch(Module, 'getCompileCacheDir', (get, receiver, args) => (isOurs ? undefined : apply(get, receiver, args)));
  return () => {
    if (!isWanted) return;
    isWanted = false;
    isOurs = enableCompileCache(folder).status === constants.compileCacheStatus.ENABLED;
  };
};

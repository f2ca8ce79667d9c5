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

/** @param {import('./main.cjs').Config} config */
module.exports = function keepCompiledCode({ cache, timed }) {
  // V8's coverage is less precise for code that comes from a cache.
  if (cache && Module.enableCompileCache && !process.env.NODE_V8_COVERAGE) {
    const { status } = Module.enableCompileCache(join(cache, timed ? 'times' : 'counts'));
    if (status === Module.constants.compileCacheStatus.ENABLED) patch(Module, 'getCompileCacheDir', () => undefined);
  }
  refuseProgramsCache();
};

// Needs --allow-natives-syntax and --expose-gc. Each phase runs in a known tier, and its name says who calls whom:
// a_b is called by a. The replay tests use captures of this program.
function busy(work) {
  for (const end = process.cpuUsage().user + 40e3; process.cpuUsage().user < end; ) work();
}

function interpreted_leaf() { let x = 1; for (let i = 0; i < 2e5; i++) x = (x * 31 + i) | 0; return x; }
function interpreted() { return interpreted_leaf() + 1; }

function baseline_leaf() { let x = 1; for (let i = 0; i < 2e5; i++) x = (x * 31 + i) | 0; return x; }
function baseline() { return baseline_leaf() + 1; }

function optimized_inlined(x) { for (let i = 0; i < 50; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7); return x; }
function optimized(o) { let x = o.seed; for (let i = 0; i < 2e4; i++) x = optimized_inlined(x); return x; }

function midtier_inlined(x) { for (let i = 0; i < 50; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7); return x; }
function midtier(x) { for (let i = 0; i < 2e4; i++) x = midtier_inlined(x); return x; }

const text = 'a'.repeat(18);
function matching() { return /(a+)+b/.test(text); }

const json = JSON.stringify(Array.from({ length: 2000 }, (_, i) => [i]));
function parsing_reviver(key, value) { for (let i = 0; i < 20; i++) key += i; return value; }
function parsing() { return JSON.parse(json, parsing_reviver); }

const body = [1, 1, 0x7f, 3, 0x40, 0x20, 1, 0x41, 0x1f, 0x6c, 0x20, 0, 0x6a, 0x21, 1, 0x20, 0, 0x41, 1, 0x6b, 0x22, 0, 0x0d, 0, 0x0b, 0x20, 1, 0x0b];
const exported = Buffer.from('assembly_spin');
const { assembly_spin: spin } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from([0, 97, 115, 109, 1, 0, 0, 0, 1, 6, 1, 0x60, 1, 0x7f, 1, 0x7f,
  3, 2, 1, 0, 7, exported.length + 4, 1, exported.length, ...exported, 0, 0, 10, body.length + 2, 1, body.length, ...body]))).exports;
function assembly() { return spin(2e6) + 1; }

const renamed = () => { let x = 1; for (let i = 0; i < 2e5; i++) x = (x * 31 + i) | 0; return x; };
renamed.displayName = 'naming_displayed';
function naming() { return renamed() + 1; }

const sandboxed = require('node:vm').runInNewContext(
  '(function foreign_realm() { let x = 1; for (let i = 0; i < 2e5; i++) x = (x * 31 + i) | 0; return x; })', {}, 'sandbox.js');
function foreign() { return sandboxed() + 1; }

const native = (call, f) => new Function('f', `%${call}(f)`)(f);
for (const f of [busy, interpreted, interpreted_leaf, baseline, baseline_leaf, matching, parsing, parsing_reviver, assembly, renamed, naming, foreign]) {
  native('NeverOptimizeFunction', f);
}
for (const f of [baseline, baseline_leaf]) native('CompileBaseline', f);
for (const f of [optimized, optimized_inlined, midtier, midtier_inlined]) native('PrepareFunctionForOptimization', f);
optimized({ seed: 1 });
native('OptimizeFunctionOnNextCall', optimized);
optimized({ seed: 1 });
midtier(1);
native(process.versions.v8 >= '13' ? 'OptimizeMaglevOnNextCall' : 'OptimizeFunctionOnNextCall', midtier);
midtier(1);
// From here on, no function leaves its tier for TurboFan.
require('node:v8').setFlagsFromString('--max-optimized-bytecode-size=0');

setTimeout(function main() {
  process.title = 'phases';
  const phases = [interpreted, baseline, () => optimized({ seed: 1 }), () => midtier(1), matching, parsing, assembly, naming, foreign];
  for (const phase of phases) {
    busy(phase);
    if (phase === matching) globalThis.gc();
  }
  optimized({ other: 0, seed: 1 });
  busy(interpreted);
  process.title = 'done';
  setTimeout(() => {}, 100);
}, 100);

// The probe that a layout is searched in. search.go knows its names, its order and its numbers.
import { MARK, SPINS, compile, tell, wait } from './wait.mjs';

let armed = false;
function constant() {
  return 0x12345678;
}
/** @param {number} one */
function captures(one) {
  let first = one, second = 2, third = 3;
  return () => first++ + second++ + third++;
}
function interpreted() {
  if (!armed) return 0;
  // No collection of V8's own choosing may come between two waits.
  globalThis.gc?.();
  const expression = /pro+be/;
  const [arrow, record] = [captures(constant()), { firstKey: 'inside', secondKey: 'beside' }];
  Object.assign(arrow, { displayName: 'outside' });
  const evaluated = (0, eval)('() => 1\n//# source' + 'URL=first.js\n//# source' + 'MappingURL=first.map');
  const evaluatedNext = (0, eval)('() => 2');
  for (let round = 0; round < 1000; round++) {
    for (let i = 0; i < 3; i++) expression.test('a probe');
    wait(MARK, constant, captures, outerInlined, innerInlined, arrow, expression, JSON.stringify, record, [record, record, record], undefined, evaluated, evaluatedNext, round);
    for (let i = 0; i < 7; i++) globalThis.gc?.();
    for (let i = 0; i < 4; i++) globalThis.gc?.({ type: 'minor' });
  }
  return 0;
}
/** @param {number} n */
function baseline(n) {
  return (interpreted() + n) | 0;
}
/** @param {number} n */
function innerInlined(n) {
  return (baseline(n) + 1) | 0;
}
/** @param {number} n */
function outerInlined(n) {
  return (innerInlined(n) + 2) | 0;
}
/** @param {number} n */
function turbofan(n) {
  return (outerInlined(n) + 3) | 0;
}
/** @param {number} n */
function maglev(n) {
  return (baseline(n) + 4) | 0;
}
tell('NeverOptimizeFunction', interpreted);
compile({ baseline, maglev, turbofan, inlined: [outerInlined, innerInlined], run: () => turbofan(1) + maglev(1) });

// A module whose export calls a second function, which calls the import.
const WASM = 'AGFzbQEAAAABBAFgAAACBwEBbQFmAAADAwIAAAcFAQFnAAIKCwIEABAACwQAEAEL';
const code = new WebAssembly.Module(Uint8Array.from(atob(WASM), (c) => c.charCodeAt(0)));
const { g } = new WebAssembly.Instance(code, { m: { f: () => turbofan(1) + 0 } }).exports;
armed = true;
const enter = () => JSON.stringify({ toJSON: () => /** @type {Function} */ (g)() });
// One of the embedder's functions must be on the stack, and a wait that spins calls none.
if (SPINS) structuredClone(Object.defineProperty({}, 'key', { get: enter, enumerable: true }));
else enter();

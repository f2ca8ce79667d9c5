// The probe that a layout is checked on. It shares no function, and no order of tiers, with the one that it was searched in.
import { MARK, compile, tell, wait } from './wait.mjs';

let armed = false;
class Leaf {
  /** @param {number} n */
  static method(n) {
    if (armed) {
      // Where positions are collected lazily, this collects those of the stack.
      Error.stackTraceLimit = 20;
      while (new Error().stack) wait(MARK);
    }
    return n;
  }
}
const holder = {};
/** @type {(a: number, b: number, c: number) => number} */
holder.inferred = function (a, b, c) {
  const [x, y] = [() => a++, () => b++];
  x();
  y();
  const result = Leaf.method(c);
  return result + a;
};
/** @param {number} n */
function within(n) {
  const doubled = n * 2;
  return holder.inferred(n, 1, doubled) | 0;
}
/** @param {number} n */
function topTier(n) {
  return within(n + 1) ^ 5;
}
const evaluated = (0, eval)('(function evaluated(f, n) {\n  return f(n) + 1;\n})\n//# sourceURL=other.js');
/** @param {number} n */
function midTier(n) {
  const next = n + 7;
  return evaluated(topTier, next) ^ 9;
}
for (const f of [Leaf.method, evaluated]) tell('NeverOptimizeFunction', f);
compile({ baseline: holder.inferred, maglev: midTier, turbofan: topTier, inlined: [within], run: () => midTier(1) });
armed = true;
midTier(1);

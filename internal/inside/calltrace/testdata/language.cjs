#!/usr/bin/env node
// Corners of the language and of Node in which probes could show.
/* oxlint-disable no-with, no-unused-vars, no-unused-labels, no-unused-private-class-members, no-shadow-restricted-names, no-constant-condition, unicorn/no-unnecessary-await */
const assert = require('node:assert');
const util = require('node:util');
const vm = require('node:vm');
const show = (...values) => console.log(...values);
const attempt = (f) => { try { show(f()); } catch (e) { show(e.name, e.message); } };

show(Object.getOwnPropertyNames(globalThis).length, Object.getOwnPropertySymbols(process), Object.keys(require.cache));
show(process.env.NODE_OPTIONS, process.execArgv, process.listeners('exit').length, process.getActiveResourcesInfo(), require.main === module, this);
process.on('worker', () => show('a worker that is not ours'));

const $jp = 'a name of the program';
function empty() {}
show((() => $jp)());
function onlyDirective() { 'use strict' }
class Shape { static #made = 0; static { Shape.#made++; } field = () => 1; get area() { return 0; } #hidden() {} }
for (const f of [empty, onlyDirective, Shape, (a) => (b) => (c) => a + b + c, ((a) => (b) => a + b)(1), async () => await 1]) show(String(f), f);
show(vm.runInNewContext(`(${attempt})`).length, new Function(`return (${(x) => x + 1})(1)`)());
for (const f of [Function.prototype.toString, console.profile, vm.compileFunction, require('node:worker_threads').Worker]) show(f.name, f.length, String(f).slice(0, 40));
attempt(() => Function.prototype.toString.call({}));

function makeAnonymous() { return () => new Error().stack.split('\n')[1]; }
show(makeAnonymous()());

/(b)/.test('abc');
String(empty);
require('./helper.cjs');
show(RegExp.$1);

// Columns, on lines that have probes ahead of them.
function sameLine() { return new Error('here').stack.split('\n').slice(0, 3).join('\n'); } show(sameLine());
const { prepareStackTrace } = Error;
Error.prepareStackTrace = (_, sites) => sites.slice(0, 2).map((site) => `${site.getFunctionName()} ${site.getColumnNumber()} ${site}`);
show((() => new Error().stack)());
Error.prepareStackTrace = prepareStackTrace;
attempt(() => assert.ok([1, 2].every((n) => n > 1)));
attempt(() => { try { vm.runInThisContext('function t() { throw new Error("in vm") } t()', 'inner.js'); } catch (e) { return e.stack.split('\n').slice(0, 6).join('\n'); } });

const everything = new Proxy({}, { has: (_, name) => (show('has', name), true), get: (_, name) => (name === 'seven' ? 7 : undefined) });
attempt(() => { with (everything) return (function inWith() { return seven; })(); });
attempt(() => { with (Math) return [1.5].map((x) => floor(x)); });
function asmModule() { 'use asm'; function one() { return 1; } return { one: one }; }
show(asmModule().one());
attempt(() => { function arguments() {} return typeof arguments; });
attempt(function () { label: function labelled() { return 1; } return labelled(); });
attempt(function () { if (true) function hanging() { return 1; } function hanging() { return 2; } return hanging(); });
function* sloppyAlias(a) { a = 2; yield arguments[0]; }
function* twice(a, a) { yield a; }
show([...sloppyAlias(1), ...twice(1, 2)], sloppyAlias.length);

function overflow() { overflow(); }
attempt(() => { try { overflow(); } catch (e) { return e instanceof RangeError; } });
const descend = (n) => (n === 0 ? 0 : 1 + descend(n - 1));
show(descend(9000));

// The tracer's own work must not go through what the program replaces.
const patched = [[Array.prototype, 'push'], [String.prototype, 'slice'], [RegExp.prototype, 'exec'], [JSON, 'stringify'], [Map.prototype, 'get']];
const saved = patched.map(([object, name]) => object[name]);
let uses = 0;
patched.forEach(([object, name], i) => { object[name] = function spy(...args) { uses++; return saved[i].apply(this, args); }; });
vm.runInThisContext('(function late() {})()');
module._compile('(function later() {})()', __filename + '.later');
patched.forEach(([object, name], i) => { object[name] = saved[i]; });
show(uses);

const script = new vm.Script('(function cached() { return 1 })');
const again = new vm.Script('(function cached() { return 1 })', { cachedData: script.createCachedData() });
show(again.cachedDataRejected, again.runInThisContext()(), again instanceof vm.Script, util.inspect(again), again.sourceMapURL);
attempt(() => new vm.Script('function ( {'));
show(vm.runInNewContext('let a = 1; var b = 2; function c() {} Object.keys(this).join() + c'), String(vm.compileFunction('return () => a', ['a'])));

(async () => {
  for (const f of [async () => (await 1).missing(), async () => { const { a } = await null; }, async () => (await function () { 'use strict'; return this; })()]) {
    await f().then(show, (e) => show(e.message));
  }
  const steps = [];
  const watched = new Proxy({ next: () => ({ done: false }), return: () => ({}) }, { get: (target, name) => (steps.push(name), target[name]) });
  for await (const _ of { [Symbol.asyncIterator]: () => watched }) break;
  const delegating = (function* () { yield* { [Symbol.iterator]: () => watched }; })();
  delegating.next();
  attempt(() => delegating.throw(1));
  show(steps);
})();

// Puts one function of each tier on the stack, and waits there to be read. It runs in Bun and in the jsc shell.
// Each function that is looked at makes one call, which is the first thing that it returns.
const inBun = typeof Bun === 'object';
const engine = inBun ? require('bun:jsc') : globalThis;
const MARK = 0x5a170000;
const padding = 'PADDING';

/** @type {Function[]} */
const stages = [];
const pattern = /pro+be(\d+)/;
function Constructed() {}

function descend() {
  const stage = stages.shift();
  return stage ? stage(MARK + stages.length, pattern, JSON.parse, Map, Constructed) + 1 : padding.length;
}

/** @param {number} n */
function topInner(n) {
  return descend() + n;
}
/** @param {number} n */
function topOuter(n) {
  return topInner(n & 7) + 1;
}
/** @param {number} mark */
function inTop(mark) {
  return topOuter(mark) + 1;
}
/** @param {number} n */
function midInner(n) {
  return descend() + n;
}
/** @param {number} n */
function midOuter(n) {
  return midInner(n & 7) + 1;
}
/** @param {number} mark */
function inMid(mark) {
  return midOuter(mark) + 1;
}
// A function that takes its name from a variable has it in only one place.
const inBaseline = function () {
  return descend() + 1;
};
function inInterpreter() {
  return descend() + 1;
}
const made = new Function('descend', 'return function inMade() { return descend() + 1; }\n//# source' + 'URL=made-here')(descend);

// Its export calls a function named inWasm, which calls the import.
const wasm = '0061736d01000000010401600000020701016d016600000303020000070501016700020a0b02040010000b040010010b0010046e616d650109010106696e5761736d';
const bytes = Uint8Array.from(wasm.match(/../g) ?? [], (digits) => parseInt(digits, 16));
const { Instance, Module } = /** @type {any} */ (globalThis).WebAssembly;
const { g } = new Instance(new Module(bytes), { m: { f: wait } }).exports;
function innermost() {
  return g() + 1;
}

const print = inBun ? console.log : engine.print;
const sleep = inBun ? Bun.sleepSync : engine.sleepSeconds;
const ready = `ready ${inBun ? Bun.version : ''}`;
function wait() {
  print(ready);
  sleep(60_000);
}

for (let i = 0; i < 20; i++) pattern.test(`probe${i}`);
for (let i = 0; inBun && i <= 24; i++) require(`./part${i}.js`);
new /** @type {any} */ (Constructed)();
Constructed.displayName = 'Shown';
Constructed.later = 1;
for (const apart of [descend, inTop, inMid, inBaseline]) engine.noInline(apart);
engine.noFTL(inMid);
engine.fullGC();

// This comes last, since the first use of almost anything can throw optimized code away.
for (let i = 0; i < 60; i++) inBaseline();
for (let i = 0; i < 10_000; i++) inTop(inMid(i));
stages.push(inInterpreter, inBaseline, inMid, inTop, made, innermost);
descend();

// Callers that are easy to get wrong.
import { createRequire } from 'node:module';
const require = createRequire(import.meta.url);

function inDelegate() {}
function inConsumer() {}
function afterDelegate() {}
function* inner() { inDelegate(); yield 1; inDelegate(); yield 2; }
function* outer() { yield* inner(); afterDelegate(); }
function consume() { for (const _ of outer()) inConsumer(); }
consume();

function* neverStarted() {}
function create() { neverStarted(); }
create();

function inCleanup() {}
function* closed() { try { yield; } finally { inCleanup(); } }
function closer() { const generator = closed(); generator.next(); generator.return(); }
closer();

function inTimer() {}
function afterRejection() {}
function inLoop() {}
function afterLoop() {}
const tick = () => new Promise((resolve) => setTimeout(function timer() { inTimer(); resolve(); }));
async function* produce() { yield tick(); yield tick(); return tick(); }
async function waiter() {
  try { await tick().then(() => Promise.reject(new Error())); } catch { afterRejection(); }
  for await (const _ of produce()) inLoop();
  afterLoop();
}
await waiter();

function throwsToNative() { throw new Error(); }
function afterNativeCatch() {}
function usesPromise() { new Promise(throwsToNative).catch(() => {}); afterNativeCatch(); }
usesPromise();

class Base { constructor() { this.size = 1; } set size(_) {} static #secret() {} static reveal() { Base.#secret(); } }
class Derived extends Base { constructor() { super(); } [Symbol.toPrimitive]() { return 1; } }
function build() { Base.reveal(); return new Derived() + 1; }
build();
function Old() {}
Old.prototype.method = function () {};
new Old().method();
require('./helper.cjs').helper();

function atTopLevel() {}
await import('data:text/javascript,await 0; throw new Error()').catch(() => {});
await import('data:text/javascript,throw new Error()').catch(() => {});
await tick();
atTopLevel();

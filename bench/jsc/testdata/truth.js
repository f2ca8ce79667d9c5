// A preload. Now and then, inside a built-in that programs often call, it saves the engine's own stack trace
// and then spins in a function that has the trace's number in its name.
const { appendFileSync } = require('fs');

Error.stackTraceLimit = Infinity;
let calls = 0, count = 0, due = 0;
function tell() {
  due = Infinity;
  appendFileSync(process.env.TRACES, `${JSON.stringify(new Error().stack)}\n`);
  new Function(`return function truth_${count++}() { for (const end = performance.now() + 3; performance.now() < end; ); }`)()();
  due = performance.now() + 4;
}
for (const [holder, name] of [[Array.prototype, 'push'], [Map.prototype, 'get'], [String.prototype, 'slice']]) {
  const original = holder[name];
  holder[name] = function hooked(...args) {
    if (++calls % 31 === 0 && performance.now() > due) tell();
    return original.apply(this, args);
  };
}

// Node.js only. Truth: each of these does the same work, under the name in its comment.
const vm = require('node:vm');
const body = 'for (let i = 0; i < 3e7; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7); return x;';
function burn(x) {
  for (let i = 0; i < 3e7; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7);
  return x;
}
const wrap = () => function wrapper() { return burn(1) + 1; };
const [first, second, renamed] = [wrap(), wrap(), wrap()];
first.displayName = 'First'; // First
second.displayName = 'Second'; // Second
Object.defineProperty(renamed, 'name', { value: 'Renamed' }); // Renamed
const guarded = function guarded() { return burn(1) + 1; }; // guarded
Object.defineProperty(guarded, 'displayName', { get() { throw new Error('the profiler ran code'); } });
class Shape {
  constructor() { this.x = burn(1); } // Shape
  area() { return burn(1) + 1; } // area
  get size() { return burn(1) + 1; } // get size
  set size(x) { this.x = burn(x); } // set size
}
const holder = { inner: {} };
holder.inner.inferred = function () { return burn(1) + 1; }; // holder.inner.inferred
first(), second(), renamed(), guarded(), holder.inner.inferred();
const shape = new Shape();
shape.size = shape.area() + shape.size;
(() => burn(1) + 1)(); // (anonymous)
eval('burn(1) + 1'); // (eval)
(0, eval)(`function evaluated(x) { ${body} }\nevaluated(1)\n//# sourceURL=made-up.js`); // evaluated, in made-up.js
// Two scripts with one URL, and one script in two realms.
vm.runInThisContext(`(function twin(x) { ${body} })(1) // one`, { filename: 'twin.js' });
vm.runInThisContext(`(function twin(x) { ${body} })(1) // two`, { filename: 'twin.js' });
const shared = new vm.Script(`function sandboxed(x) { ${body} }; sandboxed(1)`, { filename: 'sandboxed.js', lineOffset: 10, columnOffset: 5 });
const contexts = [vm.createContext(), vm.createContext()];
for (const context of contexts) shared.runInContext(context);

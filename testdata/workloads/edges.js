// Truth: a function whose name starts with "in_X_" is only ever called by X, directly or
// through built-ins, and top only by the module. Calls are tiny and of every kind, so that
// samples fall in prologues, epilogues and built-ins that have no frame, in every tier.
function in_top_plain(a, b) { return in_plain_leaf(a) + in_plain_few() + b; }
function in_plain_leaf(a) { return a & 7; }
function in_plain_few(a, b, c, d) { return a === undefined && b === c && c === d ? 1 : 0; }
function in_top_extra(a) { return in_extra_many(a, 1, 2, 3, 4, 5); }
function in_extra_many() { return arguments.length; }
function in_top_builtins(list) { return list.map(in_builtins_map).sort(in_builtins_compare).length; }
function in_builtins_map(x) { return (x * 7) % 5; }
function in_builtins_compare(a, b) { return a - b; }
function in_top_apply(list) { return in_apply_target.apply(null, list) + in_apply_target(...list) + bound(); }
function in_apply_target(a, b) { return (a | 0) + (b | 0); }
const bound = in_apply_target.bind(null, 1, 2, 3);
function in_top_construct(n) { return new in_construct_Thing(n).n + Reflect.construct(in_construct_Thing, [n]).n; }
function in_construct_Thing(n) { this.n = n; }
function in_top_generate() { let sum = 0; for (const x of in_generate_items()) sum += x; return sum; }
function* in_generate_items() { yield 1; yield 2; }
function in_top_strings(n) { return (`k${n}` + n).replace(/\d/g, in_strings_replace).toUpperCase().length; }
function in_strings_replace(digit) { return digit + digit; }
function in_top_shapes(n) { const o = shapes[n % shapes.length]; table.set(n & 63, o); return o.value + table.get(n & 63).value; }
const shapes = Array.from({ length: 12 }, (_, i) => ({ [`p${i}`]: i, value: i }));
const table = new Map();
function in_top_proxy() { return proxy.anything; }
function in_proxy_get() { return 1; }
const proxy = new Proxy({}, { get: in_proxy_get });
function in_top_throws(n) { try { return in_throws_fail(n); } catch { return 0; } }
function in_throws_fail(n) { if (n % 64 === 0) throw n; return Math.pow(n, 0.3) | 0; }
function top(n, list) {
  return in_top_plain(n, 1) + in_top_extra(n) + in_top_builtins(list) + in_top_apply(list) + in_top_construct(n) +
    in_top_generate() + in_top_strings(n) + in_top_shapes(n) + in_top_proxy() + in_top_throws(n);
}
for (let n = 0, end = Date.now() + 700; n % 100 !== 0 || Date.now() < end; n++) top(n, [3, 1, 2]);

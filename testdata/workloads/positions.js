// Truth: printed. The program prints V8's own positions for the calls that lead to spin,
// innermost first, and then spends its time in spin. The text is wider than Latin-1: 漢字 😀
const before = '😀'; function spin(x, show) {
  if (show) console.log(JSON.stringify(new Error().stack.match(/\d+:\d+(?=\)?$)/gm).slice(1, 4)));
  for (let i = 0; i < 2000; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7);
  return x;
}
const object = { method(x, show) { return 1 + spin(x, show); } };
class Holder {
  static call(x, show) {
    return before.length +
      object.method(x,
        show);
  }
}
function drive(x, show) {
  for (let i = 0; i < (show ? 1 : 50); i++) x = Holder.call(x, show) | 0;
  return x;
}
let x = drive(1, true);
for (const end = Date.now() + 400; Date.now() < end; ) x = drive(x, false);

// What every probe imports. The reader finds the frame of `wait` by the mark among its arguments.
export const MARK = 0x1badcafe;
const deno = Reflect.get(globalThis, 'Deno');
const fs = deno ? undefined : await import('node:fs');
const READY = Uint8Array.from(`ready ${deno?.version.v8 ?? process.versions.v8}\n`, (c) => c.charCodeAt(0));
const input = new Uint8Array(1);

/**
 * Tells the reader to look, and blocks until it has.
 * @type {(mark: number, ...shown: unknown[]) => void}
 */
export const wait = function () {
  if (fs) {
    fs.writeSync(1, READY);
    fs.readSync(0, input);
  } else {
    deno.stdout.writeSync(READY);
    deno.stdin.readSync(input);
  }
};

/**
 * Calls one of V8's runtime functions, whose syntax no other tool would parse.
 * @param {string} name
 * @param {unknown} f
 */
export const tell = (name, f) => new Function('f', `%${name}(f)`)(f);

/**
 * Compiles three functions, each in another tier. `run` must call them all.
 * @param {{baseline: unknown, maglev: unknown, turbofan: unknown, inlined: unknown[], run: () => unknown}} parts
 */
export function compile({ baseline, maglev, turbofan, inlined, run }) {
  tell('NeverOptimizeFunction', baseline);
  for (const f of [maglev, turbofan, ...inlined]) tell('PrepareFunctionForOptimization', f);
  for (let i = 0; i < 20; i++) run();
  tell('CompileBaseline', baseline);
  tell('OptimizeMaglevOnNextCall', maglev);
  tell('OptimizeFunctionOnNextCall', turbofan);
  run();
}

// What every probe imports. The reader finds the frame of `wait` by the mark among its arguments.
export const MARK = 0x1badcafe;
const deno = Reflect.get(globalThis, 'Deno');
const node = Reflect.get(globalThis, 'process');
const fs = node && !deno ? await import('node:fs') : undefined;
export const SPINS = !deno && !fs;
// Chromium's major version is that of its V8 without the dot.
const inBrowser = () => /Chrome\/(\d+)(\d)\./.exec(navigator.userAgent)?.slice(1).join('.');
const LINE = `ready ${deno?.version.v8 ?? node?.versions.v8 ?? inBrowser() ?? '0.0'}\n`;
const READY = Uint8Array.from(LINE, (c) => c.charCodeAt(0));
const input = new Uint8Array(1);

/**
 * Tells the reader to look, and blocks until it has. A runtime that has no input spins for a while instead, so call this in a loop.
 * @type {(mark: number, ...shown: unknown[]) => void}
 */
export const wait = function (mark) {
  if (fs) {
    fs.writeSync(1, READY);
    fs.readSync(0, input);
  } else if (deno) {
    deno.stdout.writeSync(READY);
    deno.stdin.readSync(input);
  } else {
    tell('GlobalPrint', LINE);
    // The mark is odd only meanwhile, so what a return leaves on the stack is not taken for the frame.
    mark++;
    for (let i = 0; i < 4e6; ) i += mark & 1;
    mark--;
  }
};

/**
 * Calls one of V8's runtime functions, whose syntax no other tool would parse.
 * @param {string} name
 * @param {unknown} f
 */
export const tell = (name, f) => new Function('f', `%${name}(f)`)(f);
tell('NeverOptimizeFunction', wait);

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

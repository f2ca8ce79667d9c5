// What the probe uses of Bun.
declare module 'bun:jsc';
declare const Bun: { version: string; sleepSync(milliseconds: number): void };

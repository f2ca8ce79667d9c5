// What the preloads use of Bun and of the jsc shell.
interface SamplerTraces {
  traces: unknown[];
  sources?: { sourceID: number; url?: string; evaluated?: boolean }[];
}
declare module 'bun:jsc' {
  export function startSamplingProfiler(): void;
  export function samplingProfilerStackTraces(): SamplerTraces;
}
declare module 'bun:test' {
  export function afterAll(hook: () => void): void;
}
declare const Bun: { isMainThread: boolean; main: string };
declare function startSamplingProfiler(): void;
declare function samplingProfilerStackTraces(): SamplerTraces;
declare function writeFile(path: string, text: string): void;
declare const JSPROF_PATH: string;

// Compiles other scripts, and runs none of them. The reader then takes their tables of positions.
import vm from 'node:vm';
// @ts-expect-error: it is written beside this script when that is run.
import jobs from './jobs.json' with { type: 'json' };
import { MARK, wait } from './wait.mjs';

/** @param {{name: string, text: string, parameters: string[] | null, mayBeModule: boolean}} job */
function compileOnly({ name, text, parameters, mayBeModule }) {
  if (parameters) return vm.compileFunction(text, parameters, { filename: name });
  try {
    if (mayBeModule) return new vm.SourceTextModule(text, { identifier: name });
  } catch {
    // Then it is a classic script.
  }
  return new vm.Script(text, { filename: name });
}

const kept = [];
for (const job of jobs) {
  try {
    kept.push(compileOnly(job));
  } catch {
    // Its functions keep their own lines.
  }
}
wait(MARK, kept);

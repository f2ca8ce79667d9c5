// Compiles other scripts, and runs none of them. The reader then takes their tables of positions.
import vm from 'node:vm';
// @ts-expect-error: it is written beside this script when that is run.
import jobs from './jobs.json' with { type: 'json' };
import { MARK, wait } from './wait.mjs';

/** @param {{name: string, text: string, parameters: string[] | null, module: boolean}} job */
function compileOnly({ name, text, parameters, module }) {
  if (parameters) return vm.compileFunction(text, parameters, { filename: name });
  return module ? new vm.SourceTextModule(text, { identifier: name }) : new vm.Script(text, { filename: name });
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

// The twin of a page: it compiles other scripts, and runs none of them.
// @ts-expect-error: it is written beside this script when that is run.
import jobs from './jobs.json' with { type: 'json' };
import { MARK, wait } from './wait.mjs';

/** @param {{name: string, text: string, parameters: string[] | null, module: boolean}} job */
function compileOnly({ name, text, parameters, module }) {
  const label = `\n//# source${'URL'}=${name}`;
  if (parameters) {
    // Only an attribute's handler has any. Asking for it compiles it.
    const button = document.createElement('button');
    button.setAttribute('onclick', text + label);
    return button.onclick;
  }
  if (!module) {
    // This compiles, and is then refused before its first statement, since no script may declare that name.
    document.head.append(Object.assign(document.createElement('script'), { text: `${text}\n;let undefined;${label}` }));
    return undefined;
  }
  const href = URL.createObjectURL(new Blob([text, label], { type: 'text/javascript' }));
  const link = Object.assign(document.createElement('link'), { rel: 'modulepreload', href });
  return new Promise((done) => {
    for (const outcome of ['load', 'error']) link.addEventListener(outcome, done);
    document.head.append(link);
  });
}

const kept = await Promise.all(jobs.map(compileOnly));
for (;;) wait(MARK, kept);

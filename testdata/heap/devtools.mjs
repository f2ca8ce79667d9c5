// Prints what Chrome DevTools' own code makes of a heap snapshot: each class's count and sizes.
// Usage: node devtools.mjs FOLDER_OF_CHROME_DEVTOOLS_MCP FILE
import { createReadStream } from 'node:fs';
import { pathToFileURL } from 'node:url';

const [folder, file] = process.argv.slice(2);
const bundled = name => pathToFileURL(`${folder}/build/src/third_party/${name}`).href;
const { DevTools } = await import(bundled('index.js'));
const { HeapSnapshotProxy, HeapSnapshotModel } = DevTools.HeapSnapshotModel;

const started = performance.now();
const worker = new HeapSnapshotProxy.HeapSnapshotWorkerProxy(() => {}, DevTools.Common.Console.Console.instance(), bundled('devtools-heap-snapshot-worker.js'));
const { promise, resolve } = Promise.withResolvers();
const loader = worker.createLoader(1, resolve);
for await (const chunk of createReadStream(file, { encoding: 'utf8', highWaterMark: 1 << 20 })) await loader.write(chunk);
await loader.close();
const aggregates = await (await promise).aggregatesWithFilter(new HeapSnapshotModel.NodeFilter());
const milliseconds = performance.now() - started;

const rows = Object.values(aggregates).map(({ name, count, self, maxRet }) => ({ name, count, self, retained: maxRet }));
process.stdout.write(JSON.stringify({ milliseconds, rows }), () => process.exit());

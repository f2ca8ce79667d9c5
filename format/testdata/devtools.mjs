// Loads a trace or a .cpuprofile with Chrome DevTools' own parser, and prints
// the milliseconds of self time that it gives each function.
import { readFileSync } from 'node:fs';
import { pathToFileURL } from 'node:url';

const [engine, path] = process.argv.slice(2);
const load = (file) => import(pathToFileURL(`${engine}/${file}`));
await load('analyze-trace.mjs');
const file = JSON.parse(readFileSync(path, 'utf8'));
const self = {};
const add = (name, ms) => (self[name] = (self[name] ?? 0) + ms);

if (file.traceEvents) {
  const { TraceModel } = await load('models/trace/trace.js');
  const model = TraceModel.Model.createWithAllHandlers();
  await model.parse(file.traceEvents);
  const { Renderer } = model.parsedTrace().data;
  for (const process of Renderer.processes.values()) {
    for (const thread of process.threads.values()) {
      for (const entry of thread.entries) {
        if (entry.name === 'ProfileCall') add(entry.callFrame.functionName, Renderer.entryToNode.get(entry).selfTime / 1000);
      }
    }
  }
} else {
  const { CPUProfileDataModel } = await load('models/cpu_profile/CPUProfileDataModel.js');
  new CPUProfileDataModel(file).forEachFrame(
    () => {},
    (_depth, node, _index, _start, _total, selfTime) => add(node.functionName, selfTime),
  );
}
console.log(JSON.stringify(self));

// Each way to start more JavaScript calls work once.
const { execSync, fork, spawnSync } = require('node:child_process');
const { once } = require('node:events');
const vm = require('node:vm');
const { Worker, isMainThread, threadId, parentPort, workerData, postMessageToThread, SHARE_ENV } = require('node:worker_threads');
const report = () => [threadId, process.env.NODE_OPTIONS, process.execArgv].join();
function work() {}
function beforeSpin() {}

async function main() {
  for (const options of [{}, { env: {} }, { execArgv: [] }, { env: SHARE_ENV, execArgv: [] }]) {
    const worker = new Worker(__filename, options);
    console.log(worker.threadId, worker.constructor === Worker, await once(worker, 'message'));
  }
  if (postMessageToThread) {
    const listening = new Worker(`const { parentPort } = require('worker_threads'); setInterval(() => {}, 1000);
      process.on('workerMessage', (_, source) => require('worker_threads').postMessageToThread(source, '')); parentPort.postMessage('')`, { eval: true });
    await once(listening, 'message');
    const [answer] = await Promise.all([once(process, 'workerMessage'), postMessageToThread(listening.threadId, '')]);
    console.log(answer, listening.threadId);
    await listening.terminate();
  }
  await once(new Worker('(function inEvalWorker() {})()', { eval: true }), 'exit');
  const spinning = new Worker(__filename, { workerData: 'spin' });
  await once(spinning, 'message');
  await spinning.terminate();

  await once(fork(__filename, ['child']), 'exit');
  spawnSync(process.execPath, [__filename, 'child'], { env: { NODE_OPTIONS: '--no-warnings' }, stdio: 'inherit' });
  execSync(`"${process.execPath}" family.cjs child`, { stdio: 'inherit' });
  execSync(`"${process.execPath}" -p "(function inEval() { return typeof require })()"`, { stdio: 'inherit' });
  console.log(String(spawnSync('/usr/bin/env', { env: { ONLY: 'this' } }).stdout));

  const script = new vm.Script('function inScript() {} inScript()');
  script.runInThisContext();
  script.runInNewContext();
  vm.compileFunction('(function inCompiled() {})()', [], { parsingContext: vm.createContext() })();
  console.log(report());
}

if (workerData === 'spin') {
  beforeSpin();
  parentPort.postMessage('');
  for (;;);
} else if (!isMainThread) {
  work();
  parentPort.postMessage(report());
} else if (process.argv[2] === 'child') {
  work();
  console.log(report());
} else {
  main();
}

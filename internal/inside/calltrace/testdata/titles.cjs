const vm = require('node:vm');
const { Worker, isMainThread } = require('node:worker_threads');
function f() {}
function call(times) { while (times--) f(); }

if (isMainThread) {
  call(1);
  console.profile('outer');
  call(2);
  console.profile('outer'); // running already
  console.profile('overlap');
  call(4);
  console.profileEnd('outer');
  console.profile('latest');
  call(8);
  console.profileEnd();
  vm.runInNewContext('console.profileEnd("overlap"); call(16)', { call }); // another global object's
  console.profileEnd('overlap');
  console.profile('unended');
  call(32);
  new Worker(__filename).on('exit', () => call(64));
} else {
  console.profile('worker');
  call(128);
}

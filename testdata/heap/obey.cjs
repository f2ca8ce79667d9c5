// Runs a command for each line of standard input, and answers with a line. The program ends with its input.
const { createInterface } = require('node:readline');
const v8 = require('node:v8');

module.exports = commands => {
  const all = { ping() {}, snapshot: file => v8.writeHeapSnapshot(file), ...commands };
  createInterface({ input: process.stdin }).on('close', () => process.exit()).on('line', async line => {
    const [name, ...args] = line.split(' ');
    await all[name](...args);
    // By then nothing of the command is on the stack.
    setImmediate(() => console.log('done'));
  });
};

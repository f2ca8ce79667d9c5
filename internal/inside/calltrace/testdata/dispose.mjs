function unrelated() {}
function afterBlock() {}
const resource = (name) => ({ async [Symbol.asyncDispose]() { console.log(name); await new Promise((resolve) => setTimeout(() => resolve(unrelated()))); } });
async function user() {
  {
    await using _a = resource('a'), _b = resource('b')
    using _c = { [Symbol.dispose]() { console.log('c'); } };
  }
  afterBlock();
  for (await using _d of [resource('d')]) afterBlock();
  await using _e = resource('e');
}
await user();
await using _last = resource('last');

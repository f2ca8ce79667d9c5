function unrelated() {}
function afterBlock() {}
const resource = (name) => ({ async [Symbol.asyncDispose]() { console.log(name); await new Promise((resolve) => setTimeout(() => resolve(unrelated()))); } });
async function user() {
  {
    await using a = resource('a'), b = resource('b')
    using c = { [Symbol.dispose]() { console.log('c'); } };
  }
  afterBlock();
  for (await using d of [resource('d')]) afterBlock();
  await using e = resource('e');
}
await user();
await using last = resource('last');

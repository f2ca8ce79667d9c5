// Truth: every sample in bottom has 1,500 descend frames and then entry above it. Between
// descents, other calls write over the outer part of the stack and leave the inner part as it was.
function bottom(x) {
  for (let i = 0; i < 2e5; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7);
  return x;
}
function descend(depth, x) {
  return (depth === 1 ? bottom(x) : descend(depth - 1, x)) ^ depth;
}
function entry(x) {
  return descend(1500, x) + 1;
}
function wade(depth, x) {
  if (depth > 0) return wade(depth - 1, x) ^ depth;
  for (let i = 0; i < 300; i++) x ^= JSON.stringify([x, [i]]).length + process.hrtime()[1];
  return x;
}
let result = 1;
for (const end = Date.now() + 2000; Date.now() < end; ) {
  result = entry(result) | 0;
  for (let i = 0; i < 8; i++) result ^= wade(Math.floor(Math.random() * 250), result);
}

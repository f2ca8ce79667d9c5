// A fixed amount of work in five functions, for comparing runs. Truth: the
// function that the first argument names does 20% more work than otherwise.
const words = Array.from({ length: 5000 }, (_, i) => (i * 2654435761).toString(36));
const numbers = Float64Array.from(words, (_, i) => Math.sin(i));

function hash(steps) {
  let x = 1;
  for (let i = 0; i < 400 * steps; i++) x = (Math.imul(x, 1103515245) + 12345) ^ (x >>> 7);
  return x;
}
function scan(steps) {
  let vowels = 0;
  for (let i = 0; i < 10 * steps; i++) {
    const word = words[i % words.length];
    for (let j = 0; j < word.length; j++) if (word.charCodeAt(j) === 101) vowels++;
  }
  return vowels;
}
function smooth(steps) {
  let mean = 0;
  for (let i = 0; i < 100 * steps; i++) mean = mean * 0.9 + numbers[i % numbers.length] * 0.1;
  return mean;
}
function link(steps) {
  let list = null;
  for (let i = 0; i < 20 * steps; i++) list = { value: i, next: i % 100 ? list : null };
  return list.value;
}
function count(steps) {
  const seen = new Map();
  for (let i = 0; i < 10 * steps; i++) seen.set(i % 300, (seen.get(i % 300) ?? 0) + 1);
  return seen.size;
}

const stages = [hash, scan, smooth, link, count];
const steps = stages.map((stage) => (stage.name === process.argv[2] ? 1200 : 1000));
let result = 0;
for (let round = 0; round < 2000; round++) stages.forEach((stage, i) => (result += stage(steps[i])));
console.log(Number.isFinite(result));

// Uses the processor until a few samples must have landed. Naïve text such as 𝒳 shifts columns.
export function spinFor(units: number): number {
  const start = process.cpuUsage();
  let total = 0;
  do {
    for (let i = 0; i < 20000; i++) total += Math.sqrt(i); // hot line
  } while (process.cpuUsage(start).user < units * 40000);
  return total;
}

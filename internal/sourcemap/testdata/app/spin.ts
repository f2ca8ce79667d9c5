// Works for some tens of milliseconds. Naïve text such as 𝒳 shifts columns.
export function spinFor(units: number): number {
  const rounds = units * 20e6;
  let total = 0;
  // The whole loop is on one line.
  for (let i = 0; i < rounds; i++) total += Math.sqrt(i); // hot line
  return total;
}

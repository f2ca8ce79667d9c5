// The tests compile this in several ways. Every name and line of it must come back.
class Invoice {
  lines: number[];
  constructor(count: number) { this.lines = [count]; }
}
class Marker {}

const invoices = new Map<number, Invoice>();

function watch(count: number): void {
  const history: Marker[] = Array.from({ length: count }, () => new Marker());
  setInterval(function flush() { return history; }, 1e7);
}

function remind(): void {
  const reminder = { reminds: 1 };
  setInterval((): object => reminder, 1e7);
}

require(process.env.OBEY as string)({
  build() {
    for (let n = 0; n < 500; n++) invoices.set(n, new Invoice(n));
    watch(300);
    for (let n = 0; n < 200; n++) remind();
  },
});

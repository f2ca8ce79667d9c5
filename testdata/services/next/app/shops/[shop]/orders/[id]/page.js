export const dynamic = 'force-dynamic';

export default async function Order() {
  const { sum } = await globalThis.serve('order');
  return <p>{sum}</p>;
}

export async function DELETE() {
  return Response.json(await globalThis.serve('user'));
}

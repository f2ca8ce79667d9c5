// Planted cause: the plug-in's stampModule, which hashes a large buffer for every module.
import { createHash } from 'node:crypto';

const salt = Buffer.alloc(6e6);

function stampModule(code) {
  const stamp = createHash('sha512').update(salt).update(code).digest('hex');
  return { code: `${code}\n// ${stamp}`, map: null };
}

export default { logLevel: 'error', plugins: [{ name: 'stamp', transform: stampModule }] };

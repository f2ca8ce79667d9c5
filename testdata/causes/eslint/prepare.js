const lines = Array.from({ length: 700 }, (_, i) => `export function f${i}(a, b) { const c = a + b; return c * ${i}; }`);
require('node:fs').writeFileSync('input.mjs', lines.join('\n'));

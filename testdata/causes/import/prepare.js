// Planted cause: the package "atlas", 6 MB of script that routes.js loads by way of geo.js.
const fs = require('node:fs');
const places = Array.from({ length: 60000 }, (_, i) => `places.p${i} = { name: 'place ${i}', at: [${i}, ${i % 90}], near() { return this.at[0] + ${i} * this.at[1]; } };`);
const body = `const places = {};\n${places.join('\n')}\n`;
const files = {
  'cjs/node_modules/atlas/index.js': `${body}module.exports = places;`,
  'cjs/geo.js': `'use strict';\nexports.places = require('atlas');`,
  'cjs/routes.js': `require('./small');\nmodule.exports = require('./geo.js');`,
  'cjs/small.js': 'exports.small = 1;',
  'cjs/main.js': `require('./routes');`,
  'esm/package.json': '{ "type": "module" }',
  'esm/node_modules/atlas/package.json': '{ "type": "module", "exports": "./index.js" }',
  'esm/node_modules/atlas/index.js': `${body}export default places;`,
  'esm/geo.js': `// Places.\nexport { default as places } from 'atlas';`,
  'esm/routes.js': `import './small.js';\nexport * from './geo.js';`,
  'esm/small.js': 'export const small = 1;',
  'esm/main.js': `import './routes.js';`,
};
for (const [name, text] of Object.entries(files)) {
  fs.mkdirSync(require('node:path').dirname(name), { recursive: true });
  fs.writeFileSync(name, text);
}

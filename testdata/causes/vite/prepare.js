const fs = require('node:fs');
const names = Array.from({ length: 40 }, (_, i) => `part${i}`);
for (const name of names) fs.writeFileSync(`${name}.js`, `console.log('${name}');`);
fs.writeFileSync('main.js', names.map((name) => `import './${name}.js';`).join('\n'));
fs.writeFileSync('index.html', '<script type="module" src="./main.js"></script>');

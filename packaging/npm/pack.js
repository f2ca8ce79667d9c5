// Packs one platform's npm package, and with Linux on x64 the jsprof package that picks among them.
// Usage: node pack.js OUT VERSION GOOS GOARCH BINARY [FILE...]
'use strict';
const { execFileSync } = require('node:child_process');
const fs = require('node:fs');
const os = require('node:os');
const path = require('node:path');

/** @type {Record<string, string>} */
const systems = { linux: 'linux', darwin: 'darwin', windows: 'win32' };
/** @type {Record<string, string>} */
const processors = { amd64: 'x64', arm64: 'arm64' };

const [out, version, goos, goarch, ...files] = process.argv.slice(2);
const root = path.join(__dirname, '..', '..');
const main = JSON.parse(fs.readFileSync(path.join(__dirname, 'jsprof', 'package.json'), 'utf8'));

/** @param {object} manifest @param {string[]} contents */
function pack(manifest, contents) {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), 'jsprof-npm-'));
  try {
    fs.writeFileSync(path.join(folder, 'package.json'), JSON.stringify({ ...manifest, version }, null, 2));
    for (const file of [...contents, path.join(root, 'LICENSE')]) {
      fs.copyFileSync(file, path.join(folder, path.basename(file)));
    }
    fs.mkdirSync(out, { recursive: true });
    execFileSync('npm', ['pack', '--offline', '--loglevel=error', '--pack-destination', path.resolve(out)], { cwd: folder, stdio: 'inherit' });
  } finally {
    fs.rmSync(folder, { recursive: true });
  }
}

const [system, processor] = [systems[goos], processors[goarch]];
if (!system || !processor) throw new Error(`no npm platform for ${goos}/${goarch}`);
pack({
  name: `@jsprof/${system}-${processor}`,
  description: `The jsprof binary for ${system} on ${processor}`,
  license: main.license,
  repository: main.repository,
  os: [system],
  cpu: [processor],
  preferUnplugged: true,
}, files);

if (goos === 'linux' && goarch === 'amd64') {
  const names = Object.values(systems).flatMap((s) => Object.values(processors).map((p) => `@jsprof/${s}-${p}`));
  const optionalDependencies = Object.fromEntries(names.map((name) => [name, version]));
  const contents = [path.join(__dirname, 'jsprof', 'jsprof.js'), path.join(root, 'README.md')];
  pack({ ...main, optionalDependencies }, contents.filter((file) => fs.existsSync(file)));
}

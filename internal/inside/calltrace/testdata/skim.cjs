// Checks that skimming finds what a whole parse finds, in each script below the folders given.
const fs = require('node:fs');
const path = require('node:path');
const vm = require('node:vm');
const createRewriter = require('../preload/rewrite.cjs');
const { applyEdits, original } = require('../preload/edits.cjs');

const acorn = {};
new Function('exports', 'module', process.binding('natives')['internal/deps/acorn/acorn/dist/acorn'])(acorn, {});
const rewriter = (plan) => (source, kind, firstID) => {
  const { names, offsets, edits } = plan(source, kind);
  return { text: applyEdits(source, edits, firstID), rows: names.map((name, i) => [name, offsets[i]]) };
};
const skimming = rewriter(createRewriter(acorn, false));
const parsing = rewriter(createRewriter(acorn, false, false));
const withoutRedeclarations = (text) => text.replace(/try\{(var [^;]*;)(?!\$jp_\d)/g, 'try{');

let functions = 0;
function check(name, source) {
  let kind = 'commonjs', want;
  try {
    want = parsing(source, kind, 2);
  } catch {
    want = parsing(source, (kind = 'module'), 2);
  }
  const got = skimming(source, kind, 2);
  if (withoutRedeclarations(got.text) !== withoutRedeclarations(want.text) || JSON.stringify(got.rows) !== JSON.stringify(want.rows)) console.log(`${name}: skimming differs`);
  if (original(got.text) !== source) console.log(`${name}: the edits do not come out`);
  if (kind === 'commonjs') vm.compileFunction(got.text);
  functions += got.rows.length - 1;
}

for (const source of [
  'x = { if(a) { return 1 } }; y = { a, catch(e) {}, get while() {} }; z;',
  'a; b ? { for(x) {} } : { switch(y) {} }; switch (a) { case 1: b; case 2: { c({ if() {} }) } default: () => 1 }',
  'a; if (b) c; else d(() => 1); do e; while (f(() => 2)); try {} catch { g(() => 3) } finally { h(() => 4) }',
  'a; do {} while (() => 1) \n b; if (a) {} /* } */ else // }\u2028 () => 2',
  'a; b = c / d; e = /[}"]/; f = `${() => 1}`; g = "\\"" + \'}\'; () => 2',
  'function f() { a; { var g; } b; function g() {} } function h() { var i; c; function i() {} }',
  'function f() { a; <!-- "\n () => 1 //"\n }\n function g() { a;\n--> "\n () => 2 //"\n }',
  'a.if(b)\n{ c } d.else\n{ e(() => 1) } caf\u00e9; \\u0061; ifé(a)\n{ () => 2 }',
  'a; l: for (;;) { b; continue l; () => 1 } x = { a: { b() {} } }; y == { c: () => 1 }; f = () => { a }',
  'class A { static { a; b; } x = { y: 1 }; z() { a; b } }',
]) check(source, source);
for (const folder of process.argv.slice(2)) {
  for (const file of fs.readdirSync(folder, { recursive: true })) {
    const full = path.join(folder, file);
    if (/\.[cm]?js$/.test(file) && fs.statSync(full).isFile()) {
      try {
        check(file, fs.readFileSync(full, 'utf8'));
      } catch (error) {
        console.log(`${file}: ${error}`);
      }
    }
  }
}
console.log(functions);

// Parses, edits and prints a style sheet, again and again. The argument is the folder that has PostCSS.
const postcss = require(`${process.argv[2]}/postcss`);

const rule = (n) => `/* ${n} */\n@media (min-width: ${n}px) {\n  .a${n} > b:hover, #c${n} { color: rgb(${n}, 0, 0); margin: 0 ${n}em !important; content: "x" }\n}\n`;
const sheet = Array.from({ length: 500 }, (_, n) => rule(n)).join('');
for (let round = 0; round < 120; round++) {
  const root = postcss.parse(sheet);
  root.walkDecls('color', (declaration) => void declaration.cloneBefore({ prop: 'fill' }));
  root.toString();
}

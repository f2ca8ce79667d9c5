// Renders a table on the server, again and again. The argument is the folder that has React.
process.env.NODE_ENV = 'production';
const { createElement } = require(`${process.argv[2]}/react`);
const { renderToString } = require(`${process.argv[2]}/react-dom/server.node.js`);

const Cell = ({ value }) => createElement('td', { className: 'cell', style: { width: value % 90 }, title: `<${value}>` }, value);
const Row = ({ n }) => createElement('tr', null, Array.from({ length: 12 }, (_, i) => createElement(Cell, { key: i, value: n * i })));
for (let round = 0; round < 300; round++) {
  renderToString(createElement('table', null, Array.from({ length: 100 }, (_, n) => createElement(Row, { key: n, n }))));
}

for (const name of ['cart', 'price', 'stock']) {
  require('node:fs').writeFileSync(`${name}.test.js`, `test('${name}', () => expect(require('./fixture').buildFixture()).toHaveLength(1100), 60000);`);
}

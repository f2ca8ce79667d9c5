// Planted cause: snapshot, whose deep clone runs in built-ins and in lodash.
const _ = require('lodash');

const state = { orders: _.times(400, (id) => ({ id, lines: [{ item: `item ${id}`, count: id % 7 }] })) };

function snapshot() {
  return _.cloneDeep(JSON.parse(JSON.stringify(state)));
}

function total(orders) {
  let sum = 0;
  for (const order of orders) sum += order.lines[0].count;
  return sum;
}

for (let i = 0; i < 400; i++) total(snapshot().orders);

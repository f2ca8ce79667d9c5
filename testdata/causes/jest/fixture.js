// Planted cause: buildFixture, which every test file calls and which leaves its work to lodash.
const _ = require('lodash');

exports.buildFixture = function buildFixture() {
  const rows = _.times(1100, (id) => ({ id, tags: ['a', 'b'] }));
  return _.uniqWith(rows, _.isEqual);
};

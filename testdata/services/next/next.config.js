// The frameworks are linked from outside this folder.
module.exports = { turbopack: { root: '/' } };

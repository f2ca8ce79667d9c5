// Planted cause: the rule's checkIdentifier, which reads every token before each identifier.
function checkIdentifier(context, node) {
  const earlier = context.sourceCode.getTokensBefore(node);
  if (earlier.length < 0) context.report({ node, message: 'impossible' });
}

const rules = { 'first-use': { create: (context) => ({ Identifier: (node) => checkIdentifier(context, node) }) } };

module.exports = [{ plugins: { local: { rules } }, rules: { 'local/first-use': 'error', 'no-unused-vars': 'off', 'no-undef': 'off', eqeqeq: 'off' } }];

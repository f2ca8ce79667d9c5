'use strict';
// Names for functions that have none of their own, as V8's profilers give them.

/** @typedef {any} Node acorn's ESTree node; a function's also holds its row in the table, as `traced` */

/**
 * @param {Node} member a property, method or field
 * @param {string} source
 */
function keyName({ key, computed, kind }, source) {
  const prefix = kind === 'get' || kind === 'set' ? `${kind} ` : '';
  if (key.type === 'Literal') return prefix + key.value;
  const text = source.slice(key.start, key.end);
  return prefix + (computed ? `[${text}]` : text);
}

/**
 * @param {Node} target of an assignment
 * @returns {string}
 */
function targetName(target) {
  if (target.type === 'Identifier') return target.name;
  if (target.type !== 'MemberExpression') return '';
  const { object, property, computed } = target;
  const key = computed ? String(property.value ?? '<computed>') : property.name;
  return [targetName(object), key === 'prototype' ? '' : key].filter(Boolean).join('.');
}

/**
 * Returns the row of the function that an expression defines, if it has no name yet.
 * @param {Node} value
 * @returns {{name: string} | undefined}
 */
function unnamed(value) {
  if (value?.type === 'ParenthesizedExpression') return unnamed(value.expression);
  return value?.traced?.name === '' ? value.traced : undefined;
}

/**
 * Names the function, if any, that a finished node gives a name to.
 * @param {Node} node
 * @param {string} type
 * @param {string} source
 */
module.exports = function inferName(node, type, source) {
  let row;
  switch (type) {
    case 'VariableDeclarator':
      if ((row = unnamed(node.init))) row.name = targetName(node.id);
      break;
    case 'AssignmentExpression':
    case 'AssignmentPattern':
      if ((row = unnamed(node.right))) row.name = targetName(node.left);
      break;
    case 'Property':
    case 'PropertyDefinition':
    case 'MethodDefinition':
      if (node.kind !== 'constructor' && (row = unnamed(node.value))) row.name = keyName(node, source);
      break;
    case 'ClassDeclaration':
    case 'ClassExpression':
      node.traced = node.body.body.find((/** @type {Node} */ member) => member.kind === 'constructor')?.value.traced;
      if (node.id && (row = unnamed(node))) row.name = node.id.name;
      break;
    case 'ExportDefaultDeclaration':
      if ((row = unnamed(node.declaration))) row.name = 'default';
      break;
  }
};

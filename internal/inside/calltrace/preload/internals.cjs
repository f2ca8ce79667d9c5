'use strict';
// Node's own modules: its copy of acorn, its clock, and the places where it compiles code. The
// public hooks would change how a program's modules load, and differ from version to version.

const { Session } = require('node:inspector');
const Module = require('node:module');

/**
 * Takes the loader of internal modules out of a closure that holds it. The session opens no port.
 * @returns {(id: string) => any}
 */
function findRequire() {
  const session = new Session();
  /**
   * A session on its own thread answers at once.
   * @param {string} method
   * @param {object} parameters
   */
  function call(method, parameters) {
    /** @type {any} */
    let answer;
    session.post(method, parameters, (_, result) => (answer = result));
    return answer;
  }
  /** @param {{objectId: string}} object */
  const describe = ({ objectId }) => call('Runtime.getProperties', { objectId, ownProperties: true });
  /**
   * @param {{name: string, value: any}[]} properties
   * @param {string} name
   */
  const valueOf = (properties, name) => properties.find((property) => property.name === name)?.value;

  const key = Symbol.for('jsprof');
  const slot = "process[Symbol.for('jsprof')]";
  Reflect.set(process, key, Reflect.get(Module.prototype, '_compile'));
  session.connect();
  try {
    const closure = describe(call('Runtime.evaluate', { expression: slot }).result);
    const scopes = describe(valueOf(closure.internalProperties, '[[Scopes]]'));
    const { objectId } = valueOf(describe(valueOf(scopes.result, '0')).result, 'require');
    call('Runtime.callFunctionOn', { objectId, functionDeclaration: `function () { ${slot} = this; }` });
    return Reflect.get(process, key);
  } finally {
    session.disconnect();
    Reflect.deleteProperty(process, key);
  }
}

const requireInternal = findRequire();
/** @type {(name: string) => any} */
const internalBinding = requireInternal('internal/bootstrap/realm').internalBinding;

module.exports = { requireInternal, internalBinding };

'use strict';
// Prepares each global object in which traced code runs.

const { isProxy } = require('node:util').types;
const { Script } = require('node:vm');
const { apply, originalOf, patch } = require('./patch.cjs');

const { getPrototypeOf } = Object;
const { stringify } = JSON;

// Variables made with let or const are not properties of the global object, so the program cannot list them.
// The probes are constants, which compiled code does not have to load and check.
const passProbes = new Script('let $jpGiven; (probes) => { $jpGiven = probes; }');
const declareProbes = new Script('const { 0: $jp_, 1: $jpEnter, 2: $jpLeave } = $jpGiven;');
const findConsole = new Script('this.console ?? {}');

/**
 * @param {import('./main.cjs').Tracer} tracer
 * @returns {(context: object | null) => void} prepares a vm context, or for null the thread's own
 */
module.exports = function createRealms({ events, probes, scripts, clockTime }) {
  const prepared = new WeakSet();
  let count = 0;

  /**
   * @param {string} type
   * @param {number} realm
   * @param {unknown} [title]
   */
  function send(type, realm, title) {
    const text = title === undefined ? '' : String(title);
    events.aside(() => events.send(`{"type":"${type}","realm":${realm},"title":${stringify(text)},"time":${clockTime()}}`));
  }
  const gone = new FinalizationRegistry((/** @type {number} */ realm) => send('realmEnd', realm));

  /**
   * @param {object} console
   * @param {number} realm
   */
  function traceTitles(console, realm) {
    for (const name of ['profile', 'profileEnd']) {
      patch(console, name, (method, receiver, args) => {
        send(name, realm, args[0]);
        return apply(method, receiver, args);
      });
    }
  }

  return function prepare(context) {
    if (prepared.has(context ?? globalThis)) return;
    prepared.add(context ?? globalThis);
    const realm = count++;
    /** @param {Script} script */
    const run = (script) => (context ? script.runInContext(context) : script.runInThisContext());
    const assign = run(passProbes);
    assign(probes);
    run(declareProbes);
    patch(getPrototypeOf(assign), 'toString', (toString, receiver) => scripts.original(apply(toString, originalOf(receiver) ?? receiver, [])));
    if (context === null) {
      traceTitles(console, realm);
    } else if (!isProxy(context) && !Object.hasOwn(context, 'console')) {
      traceTitles(findConsole.runInContext(context), realm);
      gone.register(context, realm);
    }
  };
};

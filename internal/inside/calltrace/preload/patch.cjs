'use strict';
// Replaces functions of Node's in a way that leaves their names, lengths, properties and text alone.

const { apply, construct } = Reflect;

/** @type {WeakMap<Function, Function>} */
const originals = new WeakMap();
const originalOf = originals.get.bind(originals);
const remember = originals.set.bind(originals);

/**
 * @param {Function} original
 * @param {ProxyHandler<Function>} handler
 * @returns {any}
 */
function disguise(original, handler) {
  const replacement = new Proxy(original, handler);
  remember(replacement, originalOf(original) ?? original);
  return replacement;
}

/**
 * Replaces a method, if there is one.
 * @param {any} object
 * @param {string} name
 * @param {(original: Function, receiver: any, args: any[]) => unknown} call
 */
function patch(object, name, call) {
  if (typeof object[name] === 'function') object[name] = disguise(object[name], { apply: call });
}

/**
 * Replaces a class, if there is one.
 * @param {any} object
 * @param {string} name
 * @param {(original: Function, args: any[], newTarget: Function) => object} create
 */
function patchClass(object, name, create) {
  if (!object[name]) return;
  object[name] = disguise(object[name], { construct: create });
  object[name].prototype.constructor = object[name];
}

/** @type {Record<string | symbol, (emit: (args: any[]) => unknown, args: any[]) => unknown>} */
const interceptors = Object.create(null);

/**
 * Steps in around all listeners for an event of the process. A listener of ours could be
 * seen and removed, and would not be the last.
 * @param {string} type
 * @param {(typeof interceptors)[string]} intercept
 */
function onProcessEvent(type, intercept) {
  interceptors[type] = intercept;
  const prototype = Object.getPrototypeOf(process);
  const inherited = Object.getPrototypeOf(prototype);
  prototype.emit = disguise(inherited.emit, {
    apply(_, receiver, args) {
      const interceptor = interceptors[args[0]];
      return interceptor ? interceptor((given) => apply(inherited.emit, receiver, given), args) : apply(inherited.emit, receiver, args);
    },
  });
}

module.exports = { apply, construct, disguise, onProcessEvent, originalOf, patch, patchClass };

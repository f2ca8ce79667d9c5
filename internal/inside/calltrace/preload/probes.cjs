'use strict';
// What rewritten code calls. rewrite.cjs has the other half.

const { isProxy } = require('node:util').types;

const { apply, get, set, has, deleteProperty } = Reflect;
const { iterator, asyncIterator, dispose } = Symbol;
const startsWith = Function.prototype.call.bind(String.prototype.startsWith);

const SUSPENDED = -1;
const RESOLVED = Promise.resolve();

/** @param {unknown} value */
const isObject = (value) => (typeof value === 'object' && value !== null) || typeof value === 'function';

/**
 * Lets the probes' variables be seen from inside `with (object)`, where a proxy may claim all names.
 * @param {object} object
 */
function scope(object) {
  if (!isProxy(object)) return object;
  return new Proxy(
    {},
    {
      has: (_, name) => !startsWith(name, '$jp') && has(object, name),
      get: (_, name) => get(object, name),
      set: (_, name, value) => set(object, name, value),
      deleteProperty: (_, name) => deleteProperty(object, name),
    },
  );
}

/**
 * Returns the values of $jp_, $jpEnter and $jpLeave.
 * @param {import('./events.cjs').Events} events
 */
module.exports = function createProbes({ state, enter, leave, enterTiny, leaveTiny, resume }) {
  /** One call of a function that can suspend. Pausing or resuming it twice does no harm. */
  class Frame {
    /**
     * @param {number} id
     * @param {number} callerDepth
     */
    constructor(id, callerDepth) {
      this.id = id;
      this.callerDepth = callerDepth;
    }

    /** @param {unknown} [value] is passed through */
    pause(value) {
      if (this.callerDepth !== SUSPENDED) leave(this.callerDepth);
      this.callerDepth = SUSPENDED;
      return value;
    }

    /** @param {unknown} [value] is passed through */
    resume(value) {
      if (this.callerDepth === SUSPENDED) this.callerDepth = resume(this.id);
      return value;
    }

    /** @param {'pause' | 'resume'} step */
    onDispose(step) {
      return { [dispose]: () => void this[step]() };
    }

    /**
     * Stands in for the iterable of a yield* or a for await, which suspend after each step where no
     * probe can go. It reads what the engine would read, once, and passes the results on untouched.
     * @param {any} iterable
     * @param {boolean} async
     */
    iterate(iterable, async) {
      /** @type {symbol} */
      let key = async ? asyncIterator : iterator;
      let method = async ? iterable[key] : iterable?.[key];
      if (async && (method === undefined || method === null)) method = iterable[(key = iterator)];
      if (typeof method !== 'function') return { iterable };
      const inner = apply(method, iterable, []);
      const outer = isObject(inner) ? new Delegate(this, inner) : inner;
      return { iterable: { __proto__: null, [key]: () => outer } };
    }
  }

  /** A module's top level cannot be put in a try, so whether it threw is checked once its job is over. */
  class ModuleFrame extends Frame {
    /** @param {unknown} [value] */
    resume(value) {
      if (this.callerDepth === SUSPENDED) void this.pauseAfterJob();
      return super.resume(value);
    }

    async pauseAfterJob() {
      await RESOLVED;
      if (this.callerDepth === SUSPENDED) return;
      this.callerDepth = 0;
      this.pause();
    }
  }

  /** An iterator whose steps run below a frame that is otherwise paused. */
  class Delegate {
    /**
     * @param {Frame} frame
     * @param {any} inner
     */
    constructor(frame, inner) {
      this.frame = frame;
      this.inner = inner;
    }

    get next() {
      return this.step('next');
    }

    get throw() {
      return this.step('throw');
    }

    get return() {
      return this.step('return');
    }

    /** @param {string} name */
    step(name) {
      const { frame, inner } = this;
      const method = inner[name];
      if (typeof method !== 'function') return method;
      return (/** @type {unknown[]} */ ...values) => {
        frame.resume();
        try {
          return apply(method, inner, values);
        } finally {
          frame.pause();
        }
      };
    }
  }

  const probes = Object.assign(state, {
    enterTiny,
    leaveTiny,
    scope,
    /**
     * @param {number} id
     * @param {boolean} counted
     */
    begin: (id, counted) => new Frame(id, counted ? resume(id) : enter(id)),
    /** @param {number} id */
    beginModule(id) {
      const frame = new ModuleFrame(id, enter(id));
      void frame.pauseAfterJob();
      return frame;
    },
    /**
     * Returns a key that is safe to read from an array.
     * @param {number} id
     */
    count(id) {
      leave(enter(id));
      return 'length';
    },
  });
  return [probes, enter, leave];
};

'use strict';
// Shortcuts through acorn's tokenizer and checks. Parsing is a large part of what a
// trace costs. Each takes the common case and leaves the rest to acorn, so
// programs parse to the same trees.

const WORD_START = 1;
const WORD_PART = 2;
const LAST_ASCII = 127;
const BACKSLASH = 92;

/** Scopes with more names than this are searched through a set. */
const LARGE_SCOPE = 32;

/** A scope's list of names, of which acorn only asks whether one is in it. */
class NameList extends Array {
  /** @type {Set<string>} */
  #names = new Set();

  /** @param {string} name */
  push(name) {
    this.#names.add(name);
    return super.push(name);
  }

  /** @param {string} name */
  indexOf(name) {
    return this.#names.has(name) ? 0 : -1;
  }
}

/**
 * @param {any} acorn
 * @returns {any} a subclass of acorn's Parser
 */
module.exports = function fastParser(acorn) {
  const { tokTypes, keywordTypes } = acorn;
  const ascii = Uint8Array.from({ length: LAST_ASCII + 1 }, (_, code) => {
    if (acorn.isIdentifierStart(code)) return WORD_START;
    return acorn.isIdentifierChar(code) ? WORD_PART : 0;
  });
  const restricted = 'arguments await enum implements interface let package private protected public static yield';

  // Words that are more than a name, by first letter and length: a look-up that hashes nothing.
  /** @param {string} word */
  const slotOf = (word) => (word.length < 16 ? ((word.charCodeAt(0) & LAST_ASCII) << 4) | word.length : 0);
  /** @type {{word: string, type: any}[][]} */
  const special = Array.from({ length: (LAST_ASCII + 1) << 4 }, () => []);
  for (const word of [...Object.keys(keywordTypes), ...restricted.split(' ')]) {
    special[slotOf(word)].push({ word, type: keywordTypes[word] ?? tokTypes.name });
  }
  /** @param {string} word */
  function findSpecial(word) {
    const candidates = special[slotOf(word)];
    for (let i = 0; i < candidates.length; i++) {
      if (candidates[i].word === word) return candidates[i];
    }
    return undefined;
  }

  return class extends acorn.Parser {
    nextToken() {
      const { input, context } = this;
      if (context[context.length - 1].preserveSpace) return super.nextToken();
      const last = input.length - 1;
      /** @type {number} */
      let start = this.pos ?? 0;
      let code = 0;
      while (start < last && ((code = input.charCodeAt(start)) === 32 || code === 10 || code === 9)) start++;
      this.pos = start;
      if (start >= last || code <= 32 || code === 47 || code >= LAST_ASCII || code === BACKSLASH) return super.nextToken();
      this.start = start;
      if (ascii[code] !== WORD_START) return this.getTokenFromCode(code);

      let end = start + 1;
      while (end < last && (code = input.charCodeAt(end)) < LAST_ASCII && ascii[code] !== 0) end++;
      if (end >= last || code >= LAST_ASCII || code === BACKSLASH) return super.nextToken();
      const word = input.slice(start, end);
      this.pos = end;
      this.containsEsc = false;
      return this.finishToken(findSpecial(word)?.type ?? tokTypes.name, word);
    }

    /** @param {unknown} forInit */
    parseYield(forInit) {
      this.exprAllowed = true; // in some generators acorn would take a regular expression for a division
      return super.parseYield(forInit);
    }

    /** @param {{name: string}} identifier */
    checkUnreserved(identifier) {
      if (findSpecial(identifier.name)) super.checkUnreserved(identifier);
    }

    /**
     * @param {string} name
     * @param {number} bindingType
     * @param {number} position
     */
    declareName(name, bindingType, position) {
      super.declareName(name, bindingType, position);
      const scope = this.currentScope();
      if (scope.var.length + scope.lexical.length + scope.functions.length < LARGE_SCOPE || scope.var instanceof NameList) return;
      for (const kind of ['var', 'lexical', 'functions']) {
        const list = new NameList();
        for (const declared of scope[kind]) list.push(declared);
        scope[kind] = list;
      }
    }
  };
};

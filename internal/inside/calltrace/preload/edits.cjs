'use strict';
// Changes to a script's text. None adds a line, and each is bracketed by comments, so
// that the original can be told from any part of the result.

// The space keeps a division sign from turning the comment into a line comment.
const OPEN = ' /*$jp';
const CLOSE = '/*jp$*/';
// An arrow function's text ends inside its last edit.
const EDIT = / \/\*\$jp([^*]*)\*\/.*?(?:\/\*jp\$\*\/|$)/g;

/** The order of edits at one position. */
const Rank = { expressionEnd: 0, statementEnd: 1, start: 2 };

/** @typedef {{at: number, rank: number, order: number, code: string, replaces: string}} Edit */
/** @typedef {{at: number[], code: string[], replaces: string[]}} Sorted all the edits of a script, in the order of its text */

/** Edits to one script. What is inside a construct must be edited before the construct is. */
class Edits {
  /** @type {Edit[]} */
  list = [];

  /**
   * @param {number} at
   * @param {number} rank
   * @param {string} code
   * @param {string} [replaces] the identifier that stands there
   */
  add(at, rank, code, replaces = '') {
    const order = rank === Rank.start ? -this.list.length : this.list.length;
    const edit = { at, rank, order, code, replaces };
    this.list.push(edit);
    return edit;
  }

  /**
   * @param {number} start
   * @param {number} end
   * @param {string} before
   * @param {string} after
   * @param {number} [rank] of the end
   */
  wrap(start, end, before, after, rank = Rank.expressionEnd) {
    if (start === end) {
      const edit = this.add(end, rank, before + after);
      return [edit, edit];
    }
    return [this.add(start, Rank.start, before), this.add(end, rank, after)];
  }

  /** @returns {Sorted} */
  sorted() {
    const list = this.list.sort((a, b) => a.at - b.at || a.rank - b.rank || a.order - b.order);
    return { at: list.map(({ at }) => at), code: list.map(({ code }) => code), replaces: list.map(({ replaces }) => replaces) };
  }
}

/** Stands on both sides of a function's number in an edit's code, which has at most one. */
const ID = '@';

/**
 * Returns code for a function's id. Ids depend on the order of loading, so they are filled in last.
 * @param {number} index of the function in its script
 */
const idOf = (index) => ID + index + ID;

/**
 * @param {string} source
 * @param {Sorted} edits
 * @param {number} firstID of the top level; the script's functions follow it
 */
function applyEdits(source, edits, firstID) {
  let text = '';
  let copied = 0;
  for (let i = 0; i < edits.at.length; i++) {
    let code = edits.code[i];
    const open = code.indexOf(ID);
    if (open >= 0) {
      const close = code.indexOf(ID, open + 1);
      code = code.slice(0, open) + (firstID + +code.slice(open + 1, close)) + code.slice(close + 1);
    }
    text += `${source.slice(copied, edits.at[i])}${OPEN}${edits.replaces[i]}*/${code}${CLOSE}`;
    copied = edits.at[i] + edits.replaces[i].length;
  }
  return text + source.slice(copied);
}

/** @param {string} text */
const isEdited = (text) => text.includes('$jp') && text.includes(OPEN); // the first is much the quicker

/**
 * Takes the edits out of a function's text, or out of a line or its beginning.
 * @param {string} text
 */
const original = (text) => (isEdited(text) ? text.replace(EDIT, '$1') : text);

module.exports = { Edits, Rank, applyEdits, idOf, isEdited, original };

'use strict';
// Most statements hold nothing that needs a probe, and finding their end is many times quicker
// than parsing them. Skimming stops at anything that might be, or might hide, a function.

const NOWHERE = -1;

// What an open bracket is known to be.
const OTHER = 0;
const BLOCK = 1;
/** The parentheses after a keyword such as `if`, directly in a block, where that cannot name a method. */
const CONTROL = 2;

// What a token says about its neighbours, as bits.
const NOTHING = 0;
const BEFORE_BLOCK = 1;
const BEFORE_CONTROL = 2;
const AFTER_PARAMETERS = 4;
const ENDS_STATEMENT = 8;
const CONTINUES_STATEMENT = 16;
const VAR = 32;
const STOP = 64;

/** @type {[string, number][][]} by first letter and length */
const KEYWORDS = Array.from({ length: 128 << 4 }, () => []);
for (const [meaning, words] of /** @type {const} */ ([
  [BEFORE_BLOCK, 'do try'],
  [BEFORE_BLOCK | CONTINUES_STATEMENT, 'else finally'],
  [BEFORE_CONTROL, 'for if switch'],
  [BEFORE_CONTROL | CONTINUES_STATEMENT, 'catch while'],
  [VAR, 'var'],
  [STOP, 'await class eval export function import with'],
])) {
  for (const word of words.split(' ')) KEYWORDS[(word.charCodeAt(0) << 4) | word.length].push([word, meaning]);
}

const IN_WORD = Uint8Array.from({ length: 128 }, (_, code) => Number(/[\w$]/.test(String.fromCharCode(code))));
const LINE_END = /[\n\r\u2028\u2029]/g;
const open = new Uint8Array(256);

/**
 * @param {string} text
 * @param {number} start
 * @param {number} end
 */
function meaningOf(text, start, end) {
  if (end - start > 8) return NOTHING;
  const candidates = KEYWORDS[(text.charCodeAt(start) << 4) | (end - start)];
  for (let i = 0; i < candidates.length; i++) {
    if (text.startsWith(candidates[i][0], start)) return candidates[i][1];
  }
  return NOTHING;
}

/**
 * Returns where the comment at a slash ends. Only a parser can tell what any other slash is.
 * @param {string} text
 * @param {number} at just after the slash
 */
function endOfComment(text, at) {
  if (text[at] === '*') {
    const end = text.indexOf('*/', at + 1);
    return end < 0 ? NOWHERE : end + 2;
  }
  LINE_END.lastIndex = at;
  return text[at] === '/' && LINE_END.test(text) ? LINE_END.lastIndex : NOWHERE;
}

/**
 * @param {string} text
 * @param {number} at just after the opening quote
 * @param {number} quote
 */
function endOfString(text, at, quote) {
  while (at < text.length) {
    const code = text.charCodeAt(at++);
    if (code === quote) return at;
    if (code === 92) at++; // a backslash
  }
  return NOWHERE;
}

/** What the last call of skim found. */
const found = {
  /** Where parsing can go on: at the start of a statement, or at the closing brace. */
  resumeAt: 0,
  /** How far it looked. */
  stoppedAt: 0,
};

/**
 * Skims the rest of a block or of an object literal.
 * @param {string} text
 * @param {number} at where a statement or a property starts
 * @param {boolean} inBlock
 * @param {boolean} isBody whether it is all of a function's body, whose vars then matter to nobody
 */
function skim(text, at, inBlock, isBody) {
  const { length } = text;
  let resumeAt = at;
  let depth = 0;
  let last = NOTHING;
  let sawVar = false;
  let start = at;
  open[0] = inBlock ? BLOCK : OTHER;
  scan: while (at < length && at !== NOWHERE) {
    start = at;
    let code = text.charCodeAt(at++);
    if (code <= 32) continue;
    if (code > 127) break;
    const before = last;
    last = NOTHING;
    if (IN_WORD[code]) {
      while (at < length && (code = text.charCodeAt(at)) <= 127 && IN_WORD[code]) at++;
      last = meaningOf(text, start, at);
      if (depth === 0 && before & ENDS_STATEMENT && !(last & CONTINUES_STATEMENT) && !sawVar) resumeAt = start;
      if (last & STOP || (last & VAR && !isBody)) break;
      if (last & VAR) sawVar = true;
      continue;
    }
    switch (code) {
      case 59: // ;
        last = ENDS_STATEMENT;
        break;
      case 40: // (
        if (++depth === open.length) break scan;
        open[depth] = before & BEFORE_CONTROL && open[depth - 1] === BLOCK ? CONTROL : OTHER;
        break;
      case 41: // )
        if (depth === 0) break scan;
        last = open[depth--] === CONTROL ? BEFORE_BLOCK : AFTER_PARAMETERS;
        break;
      case 123: // {
        if (before & AFTER_PARAMETERS || ++depth === open.length) break scan;
        open[depth] = before & BEFORE_BLOCK ? BLOCK : OTHER;
        break;
      case 125: // }
        if (depth === 0) {
          resumeAt = start;
          break scan;
        }
        if (open[depth--] === BLOCK) last = ENDS_STATEMENT;
        break;
      case 34: // "
      case 39: // '
        at = endOfString(text, at, code);
        break;
      case 47: // /
        at = endOfComment(text, at);
        last = before;
        break;
      case 62: // the > of => or of an HTML comment's -->
        if (text[start - 1] === '=' || text[start - 1] === '-') break scan;
        break;
      case 33: // the ! of <!--
        if (text[start - 1] === '<') break scan;
        break;
      case 92: // \
      case 96: // `
        break scan;
    }
  }
  found.resumeAt = resumeAt;
  found.stoppedAt = start;
  return found;
}

module.exports = skim;

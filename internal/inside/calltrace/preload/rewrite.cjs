'use strict';
// Puts probes into a script while acorn parses it. A function's body becomes
//
//   var $jp_c = $jpEnter(id); try { body } finally { $jpLeave($jp_c) }
//
// and one that can suspend keeps a Frame, which it pauses around each await and yield.
// probes.cjs has the other half.

const { Edits, Rank, idOf } = require('./edits.cjs');
const inferName = require('./names.cjs');
const fastParser = require('./parser.cjs');
const skim = require('./skim.cjs');

/** @typedef {import('./names.cjs').Node} Node */
/** @typedef {'commonjs' | 'script' | 'module' | 'function'} Kind 'function' is a function's body on its own */
/** @typedef {{name: string, offset: number}} Row a function; its offset is that of its parameters */
/** @typedef {{kind: Kind, names: string[], offsets: number[], edits: import('./edits.cjs').Sorted}} Plan a script's functions and probes */

const PAUSE = '$jp_f.pause(';
const RESUME = '$jp_f.resume();';

/** The most characters in a tiny body, without and with its comments, strings and indentation. */
const TINY_LENGTH = 1000;
const TINY_TEXT_LENGTH = 4000;
const FILLER = /\/\/.*|\/\*[^]*?\*\/|"(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'/g;
/** An opening parenthesis that groups, or that calls one of the simplest built-ins. */
const HARMLESS_PARENTHESIS =
  /(?:(?<![\w$.#])(?:if|return|switch|case|typeof|Math\.\w+|Array\.isArray)|\.(?:charCodeAt|codePointAt|charAt)|^|[-+*%&|^~!<>=?:,;[{])(?: ?\()+/g;
/** A loop or a call. A slash may start a regular expression, in which a quote starts no string. */
const SLOW = /\b(?:for|while|new)\b|[`(]|\.\.\.|(?:[=:,;!&|?{]|return) ?\//;

/**
 * A short body with no loop and no call is over sooner than a clock can be read.
 * @param {string} source
 * @param {number} start
 * @param {number} end
 */
function isTiny(source, start, end) {
  if (end - start > TINY_TEXT_LENGTH) return false;
  const code = source.slice(start, end).replace(FILLER, (filler) => (filler[0] === '/' ? ' ' : '0')).replace(/\s+/g, ' ');
  return code.length <= TINY_LENGTH && !SLOW.test(code.replace(HARMLESS_PARENTHESIS, '='));
}

/** What is known of the function, or the top level, that is being parsed. */
class Body {
  /** @type {Node[]} function declarations, those in blocks included */
  declarations = [];
  hasDirectEval = false;
  /** Whether any statement directly in it was skimmed. */
  skimmed = false;

  /**
   * @param {{async: boolean, generator?: boolean, params?: Node[]}} node
   * @param {{var: string[], functions: string[]}} scope acorn's
   * @param {boolean} skims
   */
  constructor({ async, generator = false, params }, scope, skims) {
    this.scope = scope;
    this.suspends = async || generator;
    this.asyncGenerator = async && generator;
    this.async = async;
    this.skims = skims && !this.suspends;
    this.isUnread = params !== undefined;
    this.hasPatterns = params !== undefined && params.some(({ type }) => type !== 'Identifier');
  }
}

/** @param {Node} parameter */
const nameOf = (parameter) => parameter.name;

/**
 * Returns the directives that a body starts with. Code ahead of one would cancel it.
 * @param {Node[]} statements
 */
function directivesOf(statements) {
  let count = 0;
  while (statements[count]?.directive !== undefined) count++;
  return statements.slice(0, count);
}

/**
 * @param {any} acorn
 * @param {boolean} timed
 * @param {boolean} [skims] is off only to check the skimming
 */
module.exports = function createRewriter(acorn, timed, skims = true) {
  const { tokTypes } = acorn;

  class Rewriter extends fastParser(acorn) {
    /**
     * @param {string} source
     * @param {Kind} kind
     */
    constructor(source, kind) {
      const inFunction = kind === 'commonjs' || kind === 'function';
      super({ ecmaVersion: 'latest', sourceType: kind === 'module' ? kind : 'script', preserveParens: true }, source);
      if (inFunction) this.scopeStack[0].flags = 2; // acorn's SCOPE_FUNCTION; older versions have no option for it
      this.edits = new Edits();
      /** @type {Row[]} */
      this.rows = [{ name: kind === 'module' ? '(module)' : '(program)', offset: 0 }];
      this.body = new Body({ async: kind === 'module' }, this.currentScope(), skims);
    }

    /** @param {Kind} kind */
    addProbes(kind) {
      const { body: statements } = this.parse();
      if (statements.length === 0) return;
      const { start } = statements[0];
      const { end } = statements.at(-1);
      if (kind === 'module') {
        this.edits.wrap(start, end, `const $jp_f=$jp_.beginModule(${idOf(0)});`, `;${PAUSE});`, Rank.statementEnd);
      } else if (kind === 'function') {
        this.probeBlock(statements, start, end, this.hoist(statements), this.probes(idOf(0), start, end));
      }
    }

    /** @param {Node} node */
    parseFunctionParams(node) {
      const { start } = this;
      super.parseFunctionParams(node);
      node.parametersAt = start;
    }

    /**
     * @param {Node} node
     * @param {boolean} isArrow
     * @param {boolean} isMethod
     * @param {unknown} forInit
     */
    parseFunctionBody(node, isArrow, isMethod, forInit) {
      const { body: outer, start, lastTokStart: parametersEnd } = this;
      const editsBefore = this.edits.list.length;
      const id = idOf(this.rows.length);
      node.traced = { name: node.id?.name ?? '', offset: node.parametersAt ?? node.start };
      this.rows.push(node.traced);
      this.body = new Body(node, this.currentScope(), skims);
      super.parseFunctionBody(node, isArrow, isMethod, forInit);

      const end = this.lastTokEnd;
      if (node.expression) {
        const [enter, exit] = this.probes(id, start, end);
        this.edits.wrap(start, end, `{${enter}return `, `${exit}}`);
      } else {
        const statements = node.body.body;
        if (statements[0]?.directive === 'use asm') {
          this.edits.list.length = editsBefore; // with probes it would not be valid asm.js
        } else {
          const counted = node.generator && this.countAtCall(node, id, parametersEnd);
          // Inside the try, an unseen let that is named like a parameter would stop being an error.
          const redeclarations = this.body.skimmed && node.params.length > 0 ? `var ${node.params.map(nameOf)};` : '';
          this.probeBlock(statements, start + 1, end - 1, redeclarations + this.hoist(statements), this.probes(id, start, end, counted));
        }
        node.body = null; // lets the collector have the tree while it is young
      }
      this.body = outer;
    }

    /**
     * Passes over a run of statements that need no probe, as one empty one. V8 will find their errors.
     * @param {string | null} context null in a list of statements
     * @param {boolean} [topLevel]
     * @param {object} [exports]
     */
    parseStatement(context, topLevel, exports) {
      const { body, start } = this;
      const scope = this.currentScope();
      const atBodyStart = body.isUnread;
      body.isUnread = false;
      // After a word the tokenizer has no bracket open, and the directives are over.
      const atWord = this.type === tokTypes.name || this.type.keyword !== undefined;
      if (context === null && atWord && body.skims && start >= scope.skimmedTo && !(scope === body.scope && body.hasPatterns)) {
        const { resumeAt, stoppedAt } = skim(this.input, start, true, atBodyStart);
        scope.skimmedTo = stoppedAt;
        if (resumeAt > start) {
          if (scope === body.scope) body.skimmed = true;
          const node = this.startNode();
          this.pos = this.end = resumeAt;
          this.type = tokTypes.semi;
          this.exprAllowed = true;
          this.next();
          return this.finishNode(node, 'EmptyStatement');
        }
      }
      return super.parseStatement(context, topLevel, exports);
    }

    /** @param {number} flags */
    enterScope(flags) {
      super.enterScope(flags);
      this.currentScope().skimmedTo = 0;
    }

    /**
     * Passes over a table of data. After = it cannot be a pattern.
     * @param {boolean} isPattern
     * @param {unknown} errors
     */
    parseObj(isPattern, errors) {
      if (this.body.skims && this.input[this.lastTokStart] === '=' && !isPattern) {
        const { resumeAt } = skim(this.input, this.start + 1, false, false);
        if (this.input[resumeAt] === '}') this.pos = resumeAt;
      }
      return super.parseObj(isPattern, errors);
    }

    /**
     * @param {string} id
     * @param {number} start of the body
     * @param {number} end
     * @param {boolean} [counted] whether the call was counted before the body runs
     */
    probes(id, start, end, counted = false) {
      if (this.body.suspends) return [`var $jp_f=$jp_.begin(${id},${counted});try{`, `}finally{${PAUSE})}`];
      if (timed && isTiny(this.input, start, end)) return [`var $jp_c=$jp_.enterTiny(${id});try{`, '}finally{$jp_.leaveTiny($jp_c)}'];
      // An assignment in place of this call would give V8 a name for the anonymous functions ahead of it.
      return [`var $jp_c=$jpEnter(${id});try{`, '}finally{$jpLeave($jp_c)}'];
    }

    /**
     * @param {Node[]} statements
     * @param {number} start
     * @param {number} end
     * @param {string} prologue
     * @param {string[]} probes
     */
    probeBlock(statements, start, end, prologue, [enter, exit]) {
      const lastDirective = directivesOf(statements).at(-1);
      const before = (lastDirective ? ';' : '') + enter + prologue;
      this.edits.wrap(lastDirective?.end ?? start, end, before, exit, Rank.statementEnd);
    }

    /**
     * A generator's body does not run until it is first resumed, if ever. Its parameters do, so
     * the call is counted by one more, unless that would change what the function means.
     * @param {Node} node
     * @param {string} id
     * @param {number} parametersEnd
     */
    countAtCall({ params, body, parametersAt, start }, id, parametersEnd) {
      const last = params.at(-1);
      const gap = this.input.slice(last?.end ?? (parametersAt ?? start) + 1, parametersEnd).trim();
      const names = params.map(nameOf).filter(Boolean);
      const aliases = !this.strict && /\b(arguments|eval)\b/.test(this.input.slice(body.start, body.end));
      if (last?.type === 'RestElement' || (gap !== '' && gap !== ',') || directivesOf(body.body).length > 0) return false;
      if (aliases || new Set(names).size < names.length) return false;
      this.edits.add(parametersEnd, Rank.start, `${last && !gap ? ',' : ''}...{[$jp_.count(${id})]:$jp_n}`);
      return true;
    }

    /**
     * Inside try, a function's own declarations become a block's, which may not share a name with
     * another or with a var. Each that does becomes an assignment that runs first.
     * @param {Node[]} statements
     * @returns {string} the code that runs those assignments
     */
    hoist(statements) {
      const { declarations, hasDirectEval, scope } = this.body;
      if (declarations.length === 0) return '';
      const own = new Set(statements.filter(({ type }) => type === 'FunctionDeclaration'));
      const inBlocks = declarations.filter((declaration) => !own.has(declaration)).map(({ id }) => id.name);
      /** @type {Map<string, boolean>} */
      const shared = new Map();
      for (const name of [...scope.var, ...scope.functions, ...inBlocks]) shared.set(name, shared.has(name));

      let prologue = '';
      for (const { id, start, end } of own) {
        if (!(shared.get(id.name) || hasDirectEval) || id.name === 'arguments') continue;
        // Without its name, the function's references to itself still go through the variable.
        this.edits.add(id.start, Rank.start, '', this.input.slice(id.start, id.end));
        this.edits.wrap(start, end, `function $jp_${start}(){${id.name}=`, '}');
        prologue += `var ${id.name};$jp_${start}();`;
      }
      return prologue;
    }

    insertSemicolon() {
      if (!super.insertSemicolon()) return false;
      // A statement that now ends in a bracket could run on into the next line.
      if (this.body.suspends) this.edits.add(this.lastTokEnd, Rank.statementEnd, ';');
      return true;
    }

    /**
     * @param {Node} node
     * @param {string} type
     */
    finishNode(node, type) {
      node.type = type;
      node.end = this.lastTokEnd;
      switch (type) {
        case 'Identifier':
        case 'Literal':
        case 'MemberExpression':
          return node;
        case 'CallExpression':
          if (node.callee.name === 'eval') this.body.hasDirectEval = true;
          return node;
        case 'FunctionDeclaration':
          if (node.id) this.body.declarations.push(node);
          return node;
        case 'WithStatement':
          this.edits.wrap(node.object.start, node.object.end, '$jp_.scope((', '))');
          return node;
      }
      inferName(node, type, this.input);
      if (this.body.suspends) this.probeSuspension(node, type);
      return node;
    }

    /**
     * @param {Node} node
     * @param {string} type
     */
    probeSuspension(node, type) {
      const { edits } = this;
      const { argument } = node;
      switch (type) {
        case 'AwaitExpression':
        case 'YieldExpression':
          if (node.delegate) this.probeIterable(argument, this.body.async);
          else edits.wrap(node.start + 'await'.length, node.end, PAUSE, ')');
          // V8's error messages show an optional call as they show an await: "(intermediate value)".
          edits.wrap(node.start, node.end, '$jp_f.resume?.(', ')');
          break;
        case 'ReturnStatement':
          if (argument && this.body.asyncGenerator) edits.wrap(argument.start, argument.end, `${PAUSE}(`, '))'); // it awaits
          break;
        case 'TryStatement':
          // A rejection or a generator's throw and return come here without passing the resume.
          if (node.handler) edits.add(node.handler.body.start + 1, Rank.start, RESUME);
          if (node.finalizer) edits.add(node.finalizer.start + 1, Rank.start, RESUME);
          break;
        case 'ForOfStatement':
          if (node.await) this.probeIterable(node.right, true);
          else if (node.right.type === 'AwaitExpression') edits.wrap(node.right.start, node.right.end, '({value:', '})?.value');
          if (node.await || node.left.kind === 'await using') this.probeAwaitingLoop(node);
          break;
        case 'ForStatement':
          if (node.init?.kind === 'await using') this.probeAwaitingLoop(node);
          break;
        case 'LabeledStatement':
          // A label must stay next to its loop.
          node.loopStart = node.body.loopStart;
          if (node.loopStart) node.loopStart.at = node.start;
          break;
        case 'BlockStatement':
        case 'Program':
          this.probeDisposal(node);
          break;
      }
    }

    /**
     * @param {Node} iterable of a yield* or a for await
     * @param {boolean} async
     */
    probeIterable({ start, end }, async) {
      this.edits.wrap(start, end, '$jp_f.iterate(', `,${async})?.iterable`);
    }

    /** @param {Node} loop that awaits between its iterations */
    probeAwaitingLoop(loop) {
      this.edits.wrap(loop.body.start, loop.body.end, `{${RESUME}try{`, `}finally{${PAUSE})}}`, Rank.statementEnd);
      [loop.loopStart] = this.edits.wrap(loop.start, loop.end, 'try{', `}finally{${RESUME}}`, Rank.statementEnd);
    }

    /**
     * A block awaits its `await using` resources as it ends, last to first. One more
     * after them pauses the frame, and one ahead of them resumes it.
     * @param {Node} block
     */
    probeDisposal({ body, type }) {
      for (const { kind, start, end } of body) {
        if (kind !== 'await using') continue;
        if (type !== 'Program') this.edits.add(start, Rank.start, `using $jp_r${start}=$jp_f.onDispose("resume");`);
        this.edits.add(end, Rank.statementEnd, `using $jp_p${start}=$jp_f.onDispose("pause");`);
      }
    }
  }

  /**
   * Throws acorn's SyntaxError for a script that does not parse.
   * @param {string} source
   * @param {Kind} kind
   * @returns {Plan}
   */
  return function plan(source, kind) {
    const rewriter = new Rewriter(source, kind);
    rewriter.addProbes(kind);
    const { rows, edits } = rewriter;
    return { kind, names: rows.map(({ name }) => name), offsets: rows.map(({ offset }) => offset), edits: edits.sorted() };
  };
};

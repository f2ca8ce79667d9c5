// A list that builds only the rows on screen, and a sortable table on top of it.
import { clamp, el, fill, onSecondClick, styled } from './dom.js';
import { Scroll } from './scroll.js';
import { changeDetector, navigate, state } from './state.js';

/** Browsers cut elements off at about 17 million pixels; past this, a pixel of scrolling covers more. */
const tallest = 8e6;

export class VirtualList {
  #window = el('div', 'window');
  #content = el('div', 'content', this.#window);
  #changed = changeDetector();
  #count = 0;
  #rowHeight;
  #scroll;
  element = el('div', { className: 'virtual', tabIndex: 0 }, this.#content);

  /**
   * @param {number} rowHeight
   * @param {import('./scroll.js').Position} position
   */
  constructor(rowHeight, position) {
    this.#scroll = new Scroll(this.element, position);
    this.#rowHeight = rowHeight;
    this.element.style.setProperty('--row', `${rowHeight}px`);
  }

  get #stretch() {
    const [full, seen] = [this.#count * this.#rowHeight, this.element.clientHeight];
    return full > tallest ? (full - seen) / (tallest - seen) : 1;
  }

  get pageRows() {
    return Math.floor(this.element.clientHeight / this.#rowHeight);
  }

  /**
   * @param {number} count
   * @param {number} selected the row to land on, or -1
   * @param {(index: number) => HTMLElement} build
   * @param {unknown[]} inputs what the rows are built from
   */
  render(count, selected, build, inputs) {
    this.#count = count;
    this.#content.style.height = `${Math.min(tallest, count * this.#rowHeight)}px`;
    this.#scroll.land(this.#extentOf(selected));
    const { scrollTop } = this.element;
    const top = scrollTop * this.#stretch;
    const first = Math.max(0, Math.floor(top / this.#rowHeight) - 8);
    const end = Math.min(this.#count, first + this.pageRows + 18);
    styled(this.#window, { top: `${scrollTop - top + first * this.#rowHeight}px` });
    if (this.#changed(first, end, ...inputs)) fill(this.#window, ...Array.from({ length: end - first }, (_, i) => build(first + i)));
  }

  /** Scrolls no further than it takes to show a row. @param {number} index */
  reveal(index) {
    this.#scroll.reveal(this.#extentOf(index));
  }

  /** @param {number} index */
  #extentOf(index) {
    const size = this.#rowHeight / this.#stretch;
    return { start: index * size, size, room: this.element.clientHeight / this.#stretch };
  }
}

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {string} width a grid track
 * @property {(row: Row) => import('./dom.js').Child} cell
 * @property {(row: Row) => number | string} [key] sorts numbers from the largest, and text from A
 * @property {boolean} [numeric]
 * @property {boolean} [initial] the rows arrive sorted by this column
 */

const collator = new Intl.Collator('en', { numeric: true });

/** @template Row */
export class Table {
  #head = el('div', { className: 'row head', role: 'row' });
  #empty = el('div', 'overlay');
  #changed = changeDetector();
  /** @type {Row[]} */
  #rows = [];
  #current = -1;
  #columns;
  #position;
  #actions;
  #list;

  /**
   * @param {Column<Row>[]} columns
   * @param {'top' | 'list'} position
   * @param {{select: (row: Row) => void, open: (row: Row) => void}} actions
   */
  constructor(columns, position, actions) {
    this.#columns = columns;
    this.#position = position;
    this.#actions = actions;
    this.#list = new VirtualList(26, position);
    this.element = el('div', { className: 'table', role: 'grid' }, this.#head, this.#list.element, this.#empty);
    this.element.style.setProperty('--columns', columns.map((column) => column.width).join(' '));
    this.#list.element.onkeydown = (event) => {
      const page = this.#list.pageRows;
      const step = { ArrowDown: 1, ArrowUp: -1, PageDown: page, PageUp: -page, Home: -Infinity, End: Infinity }[event.key];
      if (step && this.#rows.length) this.#select(clamp(this.#current + step, 0, this.#rows.length - 1));
      else if (event.key === 'Enter' && this.#current >= 0) actions.open(this.#rows[this.#current]);
      else return;
      event.preventDefault();
    };
  }

  /** @param {number} index */
  #select(index) {
    this.#list.reveal(index);
    this.#actions.select(this.#rows[index]);
  }

  focus() {
    this.#list.element.focus();
  }

  /** @param {Row[]} rows in the order to show when no column is chosen */
  #sort(rows) {
    const reversed = state.sort.startsWith('-');
    const sorted = this.#columns.find((column) => (state.sort ? column.title === state.sort.slice(Number(reversed)) : column.initial));
    const headings = this.#columns.map((column) => {
      const ascending = reversed === Boolean(column.numeric);
      return el('button', {
        role: 'columnheader',
        className: column.numeric ? 'numeric' : '',
        disabled: !column.key,
        ariaSort: column === sorted ? (ascending ? 'ascending' : 'descending') : null,
        onclick: () => navigate({ sort: column === sorted && !reversed ? `-${column.title}` : column.title, [this.#position]: 0 }),
      }, column.title);
    });
    fill(this.#head, ...headings);
    const key = sorted?.key;
    if (!key || !state.sort) return rows;
    const compare = (/** @type {Row} */ a, /** @type {Row} */ b) =>
      sorted.numeric ? Number(key(b)) - Number(key(a)) : collator.compare(String(key(a)), String(key(b)));
    return rows.toSorted(reversed ? (a, b) => compare(b, a) : compare);
  }

  /**
   * @param {Row[]} rows
   * @param {(row: Row) => boolean} isFound whether a row passes the search
   * @param {(row: Row) => boolean} isSelected
   * @param {() => HTMLElement} whenEmpty
   */
  render(rows, isFound, isSelected, whenEmpty) {
    if (this.#changed(rows, state.sort, state.search)) {
      this.#rows = this.#sort(state.search ? rows.filter(isFound) : rows);
      this.element.ariaRowCount = String(this.#rows.length);
      const unfound = () => el('div', 'empty', el('strong', {}, `Nothing matches “${state.search}”`));
      fill(this.#empty, !this.#rows.length && (rows.length ? unfound() : whenEmpty()));
    }
    this.#current = this.#rows.findIndex(isSelected);
    const selected = this.#rows[this.#current];
    this.#list.render(this.#rows.length, this.#current, (index) => {
      const row = this.#rows[index];
      const cells = this.#columns.map((column) => el('span', { role: 'gridcell', className: column.numeric ? 'numeric' : '' }, column.cell(row)));
      const onclick = () => {
        this.#select(index);
        onSecondClick(() => this.#actions.open(row));
      };
      return el('div', { className: 'row', role: 'row', ariaSelected: String(row === selected), onclick }, ...cells);
    }, [this.#rows, selected]);
  }
}

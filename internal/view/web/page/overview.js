// The first view: the answer, before any digging.
import { exported, Feed, isSelecting } from './api.js';
import { categoryName, categoryTint, packageTint } from './colors.js';
import { el, fill, tile } from './dom.js';
import { openFunction, openSource } from './links.js';
import { amount, deoptLabel, functionLabel, keyed, lineLabel, linkRow, noSamples, rowLabel, stackedBar, tierParts } from './parts.js';
import { baseName, measureName, profile, share, terms, weight } from './profile.js';
import { Scroll } from './scroll.js';
import { changeDetector, navigate } from './state.js';
import { eventSelection } from './timeline.js';
import { count, duration, instant, measured, percent } from './units.js';

/** @import { Overview } from './answers.js' */
/** @import { Child } from './dom.js' */

/**
 * @param {string} title
 * @param {string} columns the grid tracks of its rows
 * @param {string[]} headings for the columns after the first
 * @param {Child[]} rows
 * @param {string} [whenEmpty]
 */
function card(title, columns, headings, rows, whenEmpty) {
  const head = el('div', 'row head', el('h2', {}, title), ...headings.map((heading) => el('span', 'numeric', heading)));
  const section = el('section', { className: 'card', ariaLabel: title }, head, ...rows, !rows.length && el('p', 'none', isSelecting() ? 'None in the selection.' : whenEmpty));
  section.style.setProperty('--columns', rows.length ? columns : '1fr');
  if (!rows.length) head.replaceChildren(head.children[0]);
  return section;
}

/** @param {Overview} answer */
function tiles(answer) {
  const note = answer.waiting ? `${percent(answer.waiting, answer.weight)} waiting` : '';
  const gc = answer.categories.find((part) => profile.categories[part.id] === 'gc')?.weight;
  const doubtful = Math.max(answer.quality.lost, answer.quality.truncated, answer.quality.unresolved);
  const longest = answer.stalls.rows[0];
  return el(
    'div',
    'tiles',
    tile(measureName(profile.measure), measured(answer.weight, profile.unit), note),
    !profile.traced && tile('Samples', count(answer.samples), doubtful > answer.samples / 100 ? 'some are incomplete' : '', doubtful > answer.samples / 100),
    gc && tile('Garbage collection', percent(gc, answer.weight), weight(gc, answer.weight), gc > answer.weight / 5),
    answer.tiers[4] && tile('In optimized code', percent(answer.tiers[4], answer.weight), profile.tiers[4]),
    answer.deoptCount && tile('Deoptimizations', count(answer.deoptCount), ''),
    longest && tile('Stalls', count(answer.stalls.count), `longest ${duration(longest.duration)}`, true),
  );
}

/** @param {Overview} answer */
const diagnosis = (answer) =>
  answer.health.length && el('section', { className: 'card diagnosis', ariaLabel: 'Diagnosis' }, answer.diagnosis && el('p', {}, answer.diagnosis), el('p', 'note', `${answer.health.join('. ')}.`));

/** The user's own code and routes, which are what can be changed. @param {Overview} answer */
function yours(answer) {
  const own = answer.own.map((row) => linkRow(() => openFunction(row.fn, 'functions'), rowLabel(row, answer.weight), amount(row.self, answer.weight)));
  const routes = answer.routes.map(({ name, weight: part }) => {
    const cells = [el('span', { className: 'label', title: name }, el('span', 'name', name)), amount(part, answer.weight)];
    return exported || !profile.routes.includes(name) ? el('div', 'row', ...cells) : linkRow(() => navigate({ route: name }), ...cells);
  });
  const cards = [
    own.length && card('Your code', '1fr 140px', ['With library calls'], own),
    answer.routes.some(({ name }) => profile.routes.includes(name)) && card('By route', '1fr 140px', [terms.total], [el('div', 'scrolls', ...routes)]),
  ];
  return cards.some(Boolean) && el('div', 'cards yours', ...cards);
}

/** @param {Overview} answer */
function hottest(answer) {
  const tiered = answer.functions.some((row) => row.tiers.slice(1).some(Boolean));
  const functions = answer.functions.map((row) =>
    linkRow(
      () => openFunction(row.fn, 'functions'),
      rowLabel(row, answer.weight),
      tiered && stackedBar(tierParts(row.tiers), answer.weight),
      amount(row.self, answer.weight),
      el('span', 'numeric share', share(row.total, answer.weight)),
    ),
  );
  const lines = answer.lines.map((row) => linkRow(() => openSource(row), lineLabel(row), amount(row.self, answer.weight)));
  return el(
    'div',
    'cards',
    card('Hottest functions', `1fr ${tiered ? '48px' : ''} 140px ${terms.total.length > 5 ? 80 : 48}px`, [...(tiered ? ['Tiers'] : []), terms.self, terms.total], functions, 'No sample has a stack.'),
    card('Hottest lines', '1fr 140px', [terms.self], lines, 'This profile does not say which lines ran.'),
  );
}

/**
 * @param {string} title
 * @param {{tint: import('./colors.js').Tint, name: string, weight: number}[]} parts
 * @param {number} total
 * @param {string} [whenEmpty]
 */
function breakdown(title, parts, total, whenEmpty) {
  const rows = parts.filter((part) => part.weight > 0).map((part) => el('div', 'row', keyed(part.tint, part.name), amount(part.weight, total)));
  return card(title, '1fr 140px', [], rows.length ? [stackedBar(parts, total), el('div', 'scrolls', ...rows)] : [], whenEmpty);
}

/** @param {Overview} answer */
function breakdowns(answer) {
  const packages = answer.packages.map((part) => ({ ...part, tint: packageTint(part.id), name: profile.packages[part.id].name }));
  const categories = answer.categories.map((part) => ({ ...part, tint: categoryTint(part.id), name: categoryName(part.id) }));
  return el(
    'div',
    'cards',
    breakdown('By package', packages, answer.weight),
    breakdown('By category', categories, answer.weight),
    breakdown('By tier', tierParts(answer.tiers).reverse(), answer.weight, 'This profile does not say which compiler made the code.'),
  );
}

/** @param {Overview} answer */
function recording({ quality, samples }) {
  const part = (/** @type {number} */ n, /** @type {number} */ of) => (n ? `${count(n)} (${percent(n, of)})` : '0');
  const facts = [
    ['Sampler', [profile.sampler, profile.period && `${count(1e9 / profile.period)} Hz`].filter(Boolean).join(', ')],
    ['Length', [profile.duration && duration(profile.duration), profile.start && new Date(profile.start).toLocaleString()].filter(Boolean).join(', from ')],
    ['Lost samples', part(quality.lost, samples + quality.lost)],
    ['Truncated stacks', part(quality.truncated, samples)],
    ['Unresolved stacks', part(quality.unresolved, samples)],
  ];
  const rows = facts.filter(([, value]) => value).map(([name, value]) => el('div', 'row', el('span', 'share', name), el('span', 'numeric', value)));
  return card('Recording', 'auto 1fr', [], [...rows, ...profile.notes.map((note) => el('p', 'note', note))]);
}

/** @param {Overview} answer */
function troubles(answer) {
  const deopts = answer.deopts.map((deopt) => linkRow(() => openSource(deopt), functionLabel(deopt.fn, deopt, baseName), deoptLabel(deopt)));
  const stalls = answer.stalls.rows.map((stall) =>
    linkRow(
      () => navigate({ view: 'flame', search: '', ...eventSelection(stall) }),
      stall.fn ? functionLabel(stall.fn) : el('span', {}, stall.name),
      el('span', 'numeric share', instant(stall.time, 1e7)),
      el('span', 'numeric', duration(stall.duration)),
    ),
  );
  return el(
    'div',
    'cards',
    card('Deoptimizations', '1fr fit-content(55%)', [], deopts, 'None were recorded.'),
    card('Event loop stalls', '1fr max-content 64px', ['At', 'Length'], stalls, 'None were recorded.'),
    recording(answer),
  );
}

/** @type {Feed<Overview>} */
const feed = new Feed();
const changed = changeDetector();

const element = el('section', { className: 'view overview', tabIndex: -1 });
const scroll = new Scroll(element, 'top');

/** @param {Overview} answer */
const sections = (answer) => [
  diagnosis(answer),
  ...(answer.samples || answer.weight ? [tiles(answer), yours(answer), hottest(answer), breakdowns(answer)] : [noSamples()]),
  troubles(answer),
];

export const overview = {
  element,
  focus: () => element.focus(),
  render() {
    const answer = feed.get('overview');
    if (answer && changed(answer)) fill(element, ...sections(answer));
    scroll.land();
  },
};

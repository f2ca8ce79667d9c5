// Makes the graph interactive where scripts run. Everywhere else it stays a picture.
const graph = /** @type {HTMLElement} */ (document.getElementById('boxes'));
const [width, glyph, decimals] = [graph.dataset.width, graph.dataset.glyph, graph.dataset.decimals].map(Number);

const boxes = [.../** @type {HTMLCollectionOf<SVGGElement>} */ (graph.children)].map((element) => {
  const [title, rect, label] = element.children;
  const [name, , place] = (title.textContent ?? '').split('\n');
  return { element, rect, label, name, place, left: Number(element.dataset.left), size: Number(element.dataset.size) };
});

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes) {
  const element = parent.appendChild(document.createElementNS('http://www.w3.org/2000/svg', tag));
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  return element;
}

// The bar lies above the graph, and stays in sight when that is scrolled.
const bar = add(document.documentElement, 'g', { id: 'bar' });
const barTop = 58;
add(bar, 'rect', { width: '100%', height: 22 });
const search = add(bar, 'text', { id: 'search', x: 12, y: 15 });
const found = add(bar, 'text', { id: 'found', x: 100, y: 15 });
const reset = add(bar, 'text', { id: 'reset', x: width + 12, y: 15, 'text-anchor': 'end' });
const whole = { left: 0, size: 1 };

function placeBar() {
  const scale = document.documentElement.getBoundingClientRect().width / (width + 24);
  bar.setAttribute('transform', `translate(0 ${Math.max(barTop, scrollY / scale)})`);
}

/** @param {{left: number, size: number}} shown */
function zoom(shown) {
  reset.textContent = shown.size < 1 ? 'Reset zoom' : '';
  for (const box of boxes) {
    const x = Math.max(0, ((box.left - shown.left) / shown.size) * width);
    const size = Math.min(width, ((box.left + box.size - shown.left) / shown.size) * width) - x;
    box.element.style.display = size > 0.1 ? '' : 'none';
    if (size <= 0.1) continue;
    const [letters, room] = [[...box.name], Math.floor((size - 6) / glyph)];
    box.rect.setAttribute('x', String(x));
    box.rect.setAttribute('width', String(Math.max(size - 0.6, size / 2)));
    box.label.setAttribute('x', String(x + 3));
    box.label.textContent = letters.length <= room ? box.name : room < 3 ? '' : `${letters.slice(0, room - 1).join('')}…`;
  }
}

/** The outermost boxes that were found, from the widest. */
let matches = boxes.slice(0, 0);
let current = 0;
let summary = '';

/** @param {number} index */
function goTo(index) {
  matches[current]?.element.classList.remove('current');
  current = (index + matches.length) % matches.length || 0;
  const match = matches[current];
  found.textContent = match ? `${summary} · ${current + 1} of ${matches.length} · N for the next, Enter to zoom` : summary;
  if (!match) return;
  zoom(whole);
  match.element.classList.add('current');
  scrollBy(0, match.rect.getBoundingClientRect().top - innerHeight / 3);
}

/** @param {string} text */
function find(text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  matches[current]?.element.classList.remove('current');
  matches = [];
  for (const box of boxes) {
    const isFound = words.every((word) => `${box.name} ${box.place}`.toLowerCase().includes(word));
    const middle = box.left + box.size / 2;
    box.element.classList.toggle('dim', !isFound);
    if (isFound && words.length && !matches.some(({ left, size }) => left < middle && middle < left + size)) matches.push(box);
  }
  matches.sort((a, b) => b.size - a.size);
  const share = Math.max(matches.reduce((sum, { size }) => sum + size, 0), ...matches.map(({ element }) => Number(element.dataset.total)));
  const weight = (share * Number(graph.dataset.whole)).toLocaleString('en', { minimumFractionDigits: decimals, maximumFractionDigits: decimals });
  const least = boxes.some(({ name }) => name === '(smaller calls)') ? 'at least ' : '';
  summary = matches.length ? `Matches: ${least}${weight}${graph.dataset.suffix}, ${(100 * share).toFixed(1)}%` : words.length ? 'No match' : '';
  goTo(0);
}

const ask = () => find(prompt('Search functions and files') ?? '');

for (const box of boxes) box.element.addEventListener('click', () => zoom(box));
search.addEventListener('click', ask);
reset.addEventListener('click', () => zoom(whole));
addEventListener('scroll', placeBar);
addEventListener('keydown', (event) => {
  const key = event.key.toLowerCase();
  const withControl = event.ctrlKey || event.metaKey;
  if (key === 'escape') {
    zoom(whole);
    find('');
  } else if (key === '/' || (key === 'f' && withControl)) {
    event.preventDefault();
    ask();
  } else if (key === 'enter' && matches.length) zoom(matches[current]);
  else if ((key === 'n' || event.code === 'KeyN') && !withControl) goTo(current + (event.shiftKey ? -1 : 1));
});
search.textContent = 'Search (/)';
// A browser's window gets all of its width.
Object.assign(document.documentElement.style, { width: '100%', height: 'auto', maxWidth: '1800px' });
placeBar();

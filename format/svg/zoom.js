// Makes the graph interactive where scripts run. Everywhere else it stays a picture.
const graph = /** @type {HTMLElement} */ (document.getElementById('boxes'));
const [width, glyph] = [Number(graph.dataset.width), Number(graph.dataset.glyph)];

const boxes = [.../** @type {HTMLCollectionOf<SVGGElement>} */ (graph.children)].map((element) => {
  const [title, rect, label] = element.children;
  const [name, , place] = (title.textContent ?? '').split('\n');
  return { element, rect, label, name, place, left: Number(element.dataset.left), size: Number(element.dataset.size) };
});

/**
 * @param {string} id
 * @param {() => void} action
 */
function control(id, action) {
  const span = document.createElementNS('http://www.w3.org/2000/svg', 'tspan');
  span.id = id;
  span.setAttribute('dx', '20');
  span.addEventListener('click', action);
  document.getElementById('controls')?.append(span);
  return span;
}

const whole = { left: 0, size: 1 };
const reset = control('reset', () => zoom(whole));
const search = control('search', () => find(prompt('Search functions and files') ?? ''));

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

/** @param {string} text */
function find(text) {
  let count = 0;
  for (const { element, name, place } of boxes) {
    if (!element.classList.toggle('dim', !`${name}\n${place}`.toLowerCase().includes(text.toLowerCase()))) count++;
  }
  search.textContent = text ? `Search: ${text} (${count})` : 'Search';
}

for (const box of boxes) box.element.addEventListener('click', () => zoom(box));
addEventListener('keydown', (event) => {
  if (event.key === 'Escape') {
    zoom(whole);
    find('');
  } else if (event.key === '/' || (event.key === 'f' && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    search.dispatchEvent(new Event('click'));
  }
});
search.textContent = 'Search';
// A browser's window gets all of its width.
Object.assign(document.documentElement.style, { width: '100%', height: 'auto', maxWidth: '1800px' });

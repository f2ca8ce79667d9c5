import { el } from './dom.js';

const sections = {
  Everywhere: [
    ['1 – 7', 'Switch the view'],
    ['/', 'Search functions and files'],
    ['Esc', 'Undo the zoom, search or selection'],
    ['Back', 'Undo the last step'],
    ['T', 'Light or dark'],
  ],
  Timeline: [
    ['Drag', 'Select a time'],
    ['[  ]', 'Halve the time, keeping its start or end'],
    [',  .', 'Move the time left or right'],
    ['Ctrl-click', 'Add a thread to the selection'],
  ],
  'Flame graphs': [
    ['Click, arrows', 'Select a box'],
    ['Double-click, Enter', 'Zoom to it'],
    ['Ctrl-wheel, W  S', 'Zoom in and out'],
    ['Drag, A  D', 'Pan'],
    ['N, Shift-N', 'Step through the matches'],
    ['L  C', 'Next layout, next colouring'],
    ['F', 'Fold or unfold chains'],
  ],
  'Tables and source': [
    ['↑  ↓', 'Select a row'],
    ['Double-click, Enter', 'Open it'],
    ['N, Shift-N', 'Step through the hottest lines'],
  ],
};

const groups = Object.entries(sections).map(([title, rows]) =>
  el('div', {}, el('h2', {}, title), el('dl', {}, ...rows.flatMap(([keys, effect]) => [el('dt', {}, el('kbd', {}, keys)), el('dd', {}, effect)]))),
);

export const help = el('dialog', { ariaLabel: 'Keyboard and mouse', onclick: () => help.close() }, el('div', 'help', ...groups));

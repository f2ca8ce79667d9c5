// Light or dark.
import { iconButton } from './dom.js';
import { redraw, state, update } from './state.js';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
prefersDark.addEventListener('change', redraw);

export const isDark = () => (state.theme ? state.theme === 'dark' : prefersDark.matches);

export const toggleTheme = () => update({ theme: isDark() ? 'light' : 'dark' });

export const themeButton = iconButton('', 'Light or dark', 'T', toggleTheme);
themeButton.classList.add('theme');

export function applyTheme() {
  document.documentElement.dataset.theme = isDark() ? 'dark' : 'light';
}

import type { JSX } from 'preact';
import { withStorage } from './data/storage.js';
import { Store, useStore } from './data/store.js';
import { IconButton } from './ui/buttons.js';

type Theme = 'light' | 'dark';

const prefersDark = matchMedia('(prefers-color-scheme: dark)');
const systemTheme = (): Theme => (prefersDark.matches ? 'dark' : 'light');

function chosenTheme(): Theme {
  const kept = withStorage((storage) => storage.getItem('theme'));
  return kept === 'light' || kept === 'dark' ? kept : systemTheme();
}

export const theme = new Store(chosenTheme());

function apply(value: Theme): void {
  document.documentElement.style.colorScheme = value;
  theme.set(value);
}
apply(theme.value);
prefersDark.addEventListener('change', () => apply(chosenTheme()));

/** Choosing the system's own theme goes back to following the system. */
function choose(value: Theme): void {
  withStorage((storage) => (value === systemTheme() ? storage.removeItem('theme') : storage.setItem('theme', value)));
  apply(value);
}

export function ThemeButton(): JSX.Element {
  const other = useStore(theme) === 'dark' ? 'light' : 'dark';
  return <IconButton icon={other} label={`Use the ${other} theme`} onClick={() => choose(other)} />;
}

import type { JSX } from 'preact';

const RING = 'M12 3a9 9 0 1 0 0 18 9 9 0 0 0 0-18';

const PATHS = {
  completed: `${RING}M8 12.3l2.8 2.8L16 9.5`,
  failed: `${RING}M9 9l6 6m0-6-6 6`,
  cancelled: `${RING}M5.8 18.2 18.2 5.8`,
  clock: `${RING}M12 7.5V12l3 2`,
  ring: RING,
  info: `${RING}M12 11v5m0-8v.01`,
  spinner: 'M12 3a9 9 0 1 1-9 9',
  warning: 'M12 4 2.5 20h19L12 4m0 6.5v4m0 2.7v.01',
  search: 'M10.5 4a6.5 6.5 0 1 0 0 13 6.5 6.5 0 0 0 0-13m4.8 11.3L20 20',
  up: 'm6 15 6-6 6 6',
  down: 'm6 9 6 6 6-6',
  follow: 'm7 6 5 5 5-5M7 13l5 5 5-5',
  download: 'M12 4v11m-4.5-4.5L12 15l4.5-4.5M5 20h14',
  refresh: 'M20 12a8 8 0 1 1-2.5-5.8L20 8.5M20 4v4.5h-4.5',
  expand: 'M4 9V4h5m6 0h5v5m0 6v5h-5m-6 0H4v-5',
  copy: 'M9 9h11v11H9zM5 15H4V4h11v1',
  tick: 'm5 12.5 4.5 4.5L19 7.5',
  outside: 'M8 16 18 6m-8 0h8v8',
  leave: 'M10 4H5v16h5m5-12 4 4-4 4m4-4H9',
  dark: 'M20 14.5A8.5 8.5 0 0 1 9.5 4 8.5 8.5 0 1 0 20 14.5',
  light:
    'M12 8a4 4 0 1 0 0 8 4 4 0 0 0 0-8m0-5v1m0 16v1m9-9h-1M4 12H3m15.4-6.4-.7.7M6.3 17.7l-.7.7m12.8 0-.7-.7M6.3 6.3l-.7-.7',
  inbox: 'M3 13h5l1.5 3h5l1.5-3h5M3 13l3-8h12l3 8v6H3z',
};
export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }): JSX.Element {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      {name === 'spinner' && <path d={RING} opacity="0.25" />}
      <path d={PATHS[name]} />
    </svg>
  );
}

export function Logo(): JSX.Element {
  return <img class="logo" alt="" src={document.querySelector<HTMLLinkElement>('link[rel=icon]')?.href} />;
}

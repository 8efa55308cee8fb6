import type { ComponentChildren, JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Status } from '../api/routes/server.js';
import { withQuery } from './data/client.js';
import { Store } from './data/store.js';

export interface PageProps {
  /** The named groups of the page's pattern, decoded. */
  params: Record<string, string>;
  query: URLSearchParams;
  status: Status;
}

export const currentUrl = new Store(new URL(location.href));
addEventListener('popstate', () => currentUrl.set(new URL(location.href)));

export function navigate(to: string, { replace = false } = {}): void {
  const here = new URL(to, location.href).href === location.href;
  history[replace || here ? 'replaceState' : 'pushState'](null, '', to);
  if (location.pathname !== currentUrl.value.pathname) scrollTo(0, 0);
  currentUrl.set(new URL(location.href));
}

/** The current URL with some query parameters changed. An empty value removes one. */
export function withQueryChanges(changes: Record<string, string | null>): string {
  const { pathname, searchParams } = currentUrl.value;
  const query = Object.entries({ ...Object.fromEntries(searchParams), ...changes }).filter(([, value]) => value);
  return withQuery(pathname, Object.fromEntries(query));
}

export function runUrl(runId: string, executionId?: string): string {
  return withQuery(`/runs/${encodeURIComponent(runId)}`, { execution_id: executionId });
}

interface LinkProps {
  href: string;
  class?: string;
  current?: boolean;
  children: ComponentChildren;
}

/** Handles a plain click on a link without a page load, and leaves any other to the browser. */
export const followLink =
  (href: string) =>
  (event: MouseEvent): void => {
    if (event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    navigate(href);
  };

/** A link to a page of the console. */
export function Link({ current, ...props }: LinkProps): JSX.Element {
  return <a {...props} aria-current={current ? 'page' : undefined} onClick={followLink(props.href)} />;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · oz-runtime`;
  }, [title]);
}

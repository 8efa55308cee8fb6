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

export const address = new Store(new URL(location.href));
addEventListener('popstate', () => address.set(new URL(location.href)));

export function navigate(to: string, { replace = false } = {}): void {
  const here = new URL(to, location.href).href === location.href;
  history[replace || here ? 'replaceState' : 'pushState'](null, '', to);
  if (location.pathname !== address.value.pathname) scrollTo(0, 0);
  address.set(new URL(location.href));
}

/** The present address with some of its query changed. An empty value removes a name. */
export function hereWith(changes: Record<string, string | null>): string {
  const { pathname, searchParams } = address.value;
  const query = Object.entries({ ...Object.fromEntries(searchParams), ...changes }).filter(([, value]) => value);
  return withQuery(pathname, Object.fromEntries(query));
}

export function runAddress(runId: string, executionId?: string): string {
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

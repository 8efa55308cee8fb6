import type { ComponentChildren, JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Status } from '../api/routes/server.js';
import { useAction } from './data/action.js';
import { signOut } from './data/client.js';
import { connected } from './data/events.js';
import { useStore } from './data/store.js';
import { Link } from './router.js';
import { ThemeButton } from './theme.js';
import { IconButton } from './ui/buttons.js';
import { Logo } from './ui/icon.js';
import { Notice } from './ui/states.js';

interface Props {
  tabs: { href: string; label: string }[];
  path: string;
  status?: Status;
  children: ComponentChildren;
}

function focusSearch(event: KeyboardEvent): void {
  const search = document.querySelector<HTMLInputElement>('input[type=search]');
  const typing = event.target instanceof Element && event.target.closest('input, textarea, select, dialog');
  if (event.key !== '/' || event.ctrlKey || event.metaKey || !search || typing) return;
  event.preventDefault();
  search.focus();
}

/** The notices above every page: the connection is lost, or no run can start. */
function ServerNotices({ status }: { status: Status }): JSX.Element {
  if (!useStore(connected)) {
    return (
      <Notice tone="warning" title="Reconnecting to the server">
        What you see may be out of date. Agents keep running meanwhile.
      </Notice>
    );
  }
  return (
    <>
      {status.obstacles.length > 0 && (
        <Notice tone="danger" title="No agent can start">
          {status.obstacles.join(' ')}
        </Notice>
      )}
      {status.draining && (
        <Notice tone="warning" title="Draining">
          Running agents go on, and new runs wait in the queue until the server is resumed.
        </Notice>
      )}
    </>
  );
}

export function Shell({ tabs, path, status, children }: Props): JSX.Element {
  const main = useRef<HTMLElement>(null);
  const shown = useRef(path);
  const signingOut = useAction();
  useEffect(() => {
    addEventListener('keydown', focusSearch);
    return () => removeEventListener('keydown', focusSearch);
  }, []);
  // As after a full page load, the keyboard and screen readers start again at the new page's top.
  useEffect(() => {
    if (shown.current !== path) main.current?.focus({ preventScroll: true });
    shown.current = path;
  }, [path]);

  return (
    <>
      <header class="top inline">
        <a class="skip button" href="#main">
          Skip to content
        </a>
        <Link class="brand inline" href="/">
          <Logo />
          <span>oz-runtime</span>
        </Link>
        <nav aria-label="Main">
          {tabs.map(({ href, label }) => (
            <Link key={href} href={href} current={path === href || path.startsWith(`${href}/`)}>
              {label}
            </Link>
          ))}
          <a href="/docs">API</a>
        </nav>
        {status && <span class="caller">{status.caller.name}</span>}
        {status?.caller.scope === 'read' && <span class="chip">Read-only</span>}
        <ThemeButton />
        {status && <IconButton icon="leave" label="Sign out" onClick={() => signingOut.run(signOut)} />}
      </header>
      <main id="main" class="stack" tabIndex={-1} ref={main}>
        {signingOut.error && (
          <Notice tone="danger" title="You are still signed in">
            {signingOut.error}
          </Notice>
        )}
        {status && <ServerNotices status={status} />}
        {children}
      </main>
    </>
  );
}

import type { ComponentType, JSX } from 'preact';
import { useEffect, useErrorBoundary } from 'preact/hooks';
import type { Status } from '../api/routes/server.js';
import { DocumentPage } from './contract/document-page.js';
import { session } from './data/client.js';
import { followEvents } from './data/events.js';
import { useResource } from './data/resource.js';
import { useStore } from './data/store.js';
import { EditorPage } from './library/editor-page.js';
import { ImportPage } from './library/import-page.js';
import { LibraryPage } from './library/library-page.js';
import { RunsPage } from './list/runs-page.js';
import { OverviewPage } from './overview/overview-page.js';
import { PrebuildsPage } from './prebuilds/prebuilds-page.js';
import { currentUrl, Link, type PageProps } from './router.js';
import { RunPage } from './run/run-page.js';
import { Shell } from './shell.js';
import { SignIn } from './sign-in.js';
import { TelemetryPage } from './telemetry/telemetry-page.js';
import { EmptyState, Loaded } from './ui/states.js';

/** The server must also serve index.html at each of these paths. See api/routes/console.ts. */
const PAGES: [RegExp, ComponentType<PageProps>][] = [
  [/^\/$/, OverviewPage],
  [/^\/runs\/?$/, RunsPage],
  [/^\/runs\/(?<runId>[^/]+)\/?$/, RunPage],
  [/^\/runs\/(?<runId>[^/]+)\/documents\/(?<key>[^/]+)\/?$/, DocumentPage],
  [/^\/library\/?$/, LibraryPage],
  [/^\/library\/import\/?$/, ImportPage],
  [/^\/library\/(?<kind>contracts|verifiers)\/?(?<name>[^/]*)\/?$/, EditorPage],
  [/^\/prebuilds\/?$/, PrebuildsPage],
  [/^\/telemetry\/?$/, TelemetryPage],
];

const TABS = [
  { href: '/', label: 'Overview' },
  { href: '/runs', label: 'Runs' },
  { href: '/prebuilds', label: 'Prebuilds' },
  { href: '/library', label: 'Library' },
  { href: '/telemetry', label: 'Telemetry' },
];

function Page({ url, status }: { url: URL; status: Status }): JSX.Element {
  const [crash] = useErrorBoundary() as [Error | undefined, unknown];
  const [pattern, Found] = PAGES.find(([each]) => each.test(url.pathname)) ?? [];
  if (crash || !Found) {
    return (
      <EmptyState icon="warning" title={crash ? 'This page could not be shown' : 'There is no such page'} level="h1">
        {crash ? <p>{crash.message} Reload to try again.</p> : <Link href="/runs">See all runs</Link>}
      </EmptyState>
    );
  }
  const groups = Object.entries(pattern?.exec(url.pathname)?.groups ?? {});
  const params = Object.fromEntries(groups.map(([name, value]) => [name, decodeURIComponent(value)]));
  return <Found params={params} query={url.searchParams} status={status} />;
}

function Console(): JSX.Element {
  const url = useStore(currentUrl);
  const status = useResource<Status>('/v1/status', { poll: () => 3000 });
  const known = status.data !== undefined;
  useEffect(() => {
    if (!known) return undefined;
    session.set('in');
    return followEvents();
  }, [known]);

  return (
    <Shell tabs={TABS} path={url.pathname} status={status.data}>
      <Loaded resource={status} what="the console" level="h1">
        {(data) => <Page key={url.pathname} url={url} status={data} />}
      </Loaded>
    </Shell>
  );
}

export function App(): JSX.Element {
  const state = useStore(session);
  return state === 'out' || state === 'ended' ? <SignIn ended={state === 'ended'} /> : <Console />;
}

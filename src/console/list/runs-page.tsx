import type { JSX } from 'preact';
import { withQuery } from '../data/client.js';
import { useResource } from '../data/resource.js';
import { plural } from '../format.js';
import { Link, type PageProps, useTitle, withQueryChanges } from '../router.js';
import { EmptyState, Loaded } from '../ui/states.js';
import { Filters, FILTERS } from './filters.js';
import { type RunList, RunTable } from './run-table.js';

function NoRuns({ narrowed }: { narrowed: boolean }): JSX.Element {
  return narrowed ? (
    <EmptyState icon="search" title="No runs match">
      <p>Search looks at any part of a title, and at the start of a run's id.</p>
    </EmptyState>
  ) : (
    <EmptyState icon="inbox" title="No runs yet">
      <p>A run appears here as soon as a worker dispatches it.</p>
      <Link href="/">Connect a worker</Link>
    </EmptyState>
  );
}

export function RunsPage({ query }: PageProps): JSX.Element {
  useTitle('Runs');
  const asked = Object.fromEntries([...FILTERS, 'cursor'].map((name) => [name, query.get(name) || null]));
  const list = useResource<RunList>(withQuery('/v1/runs', asked));
  const filtered = FILTERS.some((name) => asked[name]);
  const { runs = [], next_cursor } = list.data ?? {};

  return (
    <>
      <div class="heading inline">
        <h1>Runs</h1>
        {filtered && <Link href="/runs">Clear filters</Link>}
      </div>
      <Filters query={query} runs={runs} />
      <div class="card">
        <Loaded resource={list} what="the runs">
          {() =>
            runs.length > 0 ? (
              <RunTable runs={runs} stale={list.stale} />
            ) : (
              <NoRuns narrowed={filtered || !!asked.cursor} />
            )
          }
        </Loaded>
      </div>
      <nav
        class="pages inline"
        aria-label="Pages"
        onClick={({ target }) => target instanceof HTMLAnchorElement && scrollTo(0, 0)}
      >
        <span class="muted" role="status">
          {runs.length > 0 && `${plural(runs.length, 'run')}${next_cursor || asked.cursor ? ' on this page' : ''}`}
        </span>
        {asked.cursor && (
          <Link class="button" href={withQueryChanges({ cursor: null })}>
            Newest
          </Link>
        )}
        {next_cursor && (
          <Link class="button" href={withQueryChanges({ cursor: next_cursor })}>
            Older
          </Link>
        )}
      </nav>
    </>
  );
}

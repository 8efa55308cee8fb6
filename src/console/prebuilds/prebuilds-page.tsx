import type { JSX } from 'preact';
import type { PrebuildList } from '../../api/schemas/prebuild.js';
import { useResource } from '../data/resource.js';
import { plural } from '../format.js';
import { type PageProps, useTitle } from '../router.js';
import { Card } from '../ui/card.js';
import { Snippet } from '../ui/snippet.js';
import { EmptyState, Loaded } from '../ui/states.js';
import { PrebuildCard } from './prebuild-card.js';

function Suggestions({ suggestions }: Pick<PrebuildList, 'suggestions'>): JSX.Element {
  return (
    <Card title="Busiest environments with no prebuild">
      <div class="stack">
        <p class="muted">
          Warp does not send an environment's repositories or set-up commands. Fill those in, add the entry to the
          settings file, and restart the server.
        </p>
        {suggestions.map(({ environment_id, image, executions, settings }) => (
          <div key={`${environment_id} ${image}`} class="stack">
            <h3>
              <bdi>{environment_id}</bdi> <span class="muted small">{plural(executions, 'recent execution')}</span>
            </h3>
            <Snippet text={settings} what="the settings" />
          </div>
        ))}
      </div>
    </Card>
  );
}

export function PrebuildsPage({ status }: PageProps): JSX.Element {
  useTitle('Prebuilds');
  const list = useResource<PrebuildList>('/v1/prebuilds', {
    changedBy: ({ type }) => type === 'launched',
    poll: ({ prebuilds }) => (prebuilds.some(({ state }) => state === 'building') ? 1000 : 5000),
  });
  const admin = status.caller.scope === 'admin';
  return (
    <>
      <div class="heading inline">
        <h1>Prebuilds</h1>
      </div>
      <Loaded resource={list} what="the prebuilds">
        {({ prebuilds, suggestions }) => (
          <>
            {prebuilds.length === 0 && (
              <EmptyState icon="info" title="The settings have no prebuilds">
                <p>
                  A prebuild clones and sets up an environment ahead of its runs, so that their agents start sooner.
                </p>
              </EmptyState>
            )}
            {prebuilds.map((prebuild) => (
              <PrebuildCard key={prebuild.name} prebuild={prebuild} admin={admin} onChange={list.reload} />
            ))}
            {suggestions.length > 0 && <Suggestions suggestions={suggestions} />}
          </>
        )}
      </Loaded>
    </>
  );
}

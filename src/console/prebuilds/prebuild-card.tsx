import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { PrebuildView } from '../../api/schemas/prebuild.js';
import { formatSize } from '../../text/size.js';
import { useAction } from '../data/action.js';
import { request } from '../data/client.js';
import { POLL_ONLY, useResource } from '../data/resource.js';
import { formatCount, formatDuration, formatTime, plural, SHORT_TIME } from '../format.js';
import { AnsiParser } from '../log/ansi.js';
import { Badge } from '../ui/badge.js';
import { Card, Facts } from '../ui/card.js';
import { ErrorText, Loaded, Notice } from '../ui/states.js';
import { Ago, useNow } from '../ui/time.js';

const pathOf = ({ name }: PrebuildView): string => `/v1/prebuilds/${name}`;

function withoutColours(log: string): string {
  const spans = log.split('\n').map((line) => new AnsiParser().parse(line));
  return spans.map((line) => line.map(({ text }) => text).join('')).join('\n');
}

function BuildLog({ prebuild }: { prebuild: PrebuildView }): JSX.Element {
  const detail = useResource<PrebuildView & { log: string }>(pathOf(prebuild), {
    ...POLL_ONLY,
    poll: ({ state }) => (state === 'building' ? 1000 : 5000),
  });
  return (
    <Loaded resource={detail} what="the log">
      {({ log }) => (
        <pre class="output" tabIndex={0}>
          {withoutColours(log) || 'No build has started yet.'}
        </pre>
      )}
    </Loaded>
  );
}

function PrebuildFacts({ prebuild }: { prebuild: PrebuildView }): JSX.Element {
  const { built_at, expires_at, size_bytes, first_setup_ms: first, repeat_setup_ms: repeat, repos } = prebuild;
  const hasExpired = Date.parse(expires_at ?? '') < useNow();
  const setUp = first !== null && repeat !== null && `${formatDuration(repeat)} in place of ${formatDuration(first)}`;
  return (
    <Facts
      facts={[
        ['Built', built_at && <Ago at={built_at} />],
        [hasExpired ? 'Too old since' : 'Serves until', expires_at && formatTime(expires_at, SHORT_TIME)],
        ['Size', size_bytes !== null && formatSize(size_bytes)],
        ['Set-up', setUp],
        ['Standbys', prebuild.standbys],
        ['Recent use', `${formatCount(prebuild.served)} of ${plural(prebuild.executions, 'execution')}`],
        ['Environment', <code>{prebuild.environment_id}</code>],
        ['Image', <code>{prebuild.image}</code>],
        ['Repositories', repos.length > 0 && repos.map((url) => <div key={url}>{url}</div>)],
      ]}
    />
  );
}

type Props = { prebuild: PrebuildView; admin: boolean; onChange: () => void };

export function PrebuildCard({ prebuild, admin, onChange }: Props): JSX.Element {
  const [showsLog, setShowsLog] = useState(false);
  const { busy, error, run } = useAction();
  const rebuild = (): void => run(() => request(pathOf(prebuild), { method: 'POST' }).finally(onChange));
  const aside = (
    <span class="actions">
      <ErrorText error={error} />
      <Badge is={prebuild.state} />
      {admin && (
        <button class="button" aria-disabled={busy} onClick={rebuild}>
          Rebuild
        </button>
      )}
    </span>
  );
  return (
    <Card title={prebuild.name} aside={aside}>
      <div class="stack">
        {prebuild.error && <Notice tone="warning" title="The last build failed" paragraphs={[prebuild.error]} />}
        <PrebuildFacts prebuild={prebuild} />
        <details onToggle={({ currentTarget }) => setShowsLog(currentTarget.open)}>
          <summary>Log</summary>
          {showsLog && <BuildLog key={prebuild.state} prebuild={prebuild} />}
        </details>
      </div>
    </Card>
  );
}

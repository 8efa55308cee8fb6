import type { JSX } from 'preact';
import type { Run } from '../../api/schemas/run.js';
import { runPath, withQuery } from '../data/client.js';
import { FETCH_ONCE, useResource } from '../data/resource.js';
import { formatTime, humanize, SHORT_TIME } from '../format.js';
import { Link, runUrl } from '../router.js';
import { Card, Facts, ResourceCard } from '../ui/card.js';
import { CopyButton, Id } from '../ui/copy.js';
import { RunStatus } from '../ui/run-status.js';
import { Ago } from '../ui/time.js';
import { STOP_REASONS } from './notices.js';
import type { SectionProps } from './section-props.js';

export function Executions({ run }: SectionProps): JSX.Element {
  const rows = run.executions.map((execution, index) => {
    const { execution_id, queued_at } = execution;
    const content = (
      <>
        <span>
          {index === 0 ? 'Original' : `Follow-up ${index}`}
          <span class="muted small">
            {' · '}
            <Ago at={queued_at} />
          </span>
        </span>
        <RunStatus run={execution} />
      </>
    );
    // Executions can share an id, as those dispatched without one do, and the API then finds only the newest.
    const reachable = run.executions.findLast((other) => other.execution_id === execution_id) === execution;
    const current = execution_id === run.execution_id;
    return (
      <li key={index}>
        {reachable ? (
          <Link class="clickable" href={runUrl(run.run_id, execution_id)} current={current}>
            {content}
          </Link>
        ) : (
          <div>{content}</div>
        )}
      </li>
    );
  });
  return (
    <Card title="Executions" flush>
      <ol class="link-list divided">{rows}</ol>
    </Card>
  );
}

function reportOf({ outcome, report: { state, via } }: Run): string | null {
  return outcome && `${humanize(state)}${state === 'sent' && via ? ` by ${via.toUpperCase()}` : ''}`;
}

export function Details({ run }: SectionProps): JSX.Element {
  const filterLink = (filter: 'worker_id' | 'owner'): JSX.Element | null =>
    run[filter] ? <Link href={withQuery('/runs', { [filter]: run[filter] })}>{run[filter]}</Link> : null;
  const metadata = Object.entries(run.metadata);
  return (
    <Card title="Details">
      <Facts
        facts={[
          ['Run', <Id id={run.run_id} what="the run's id" />],
          ['Execution', run.execution_id && <Id id={run.execution_id} what="the execution's id" />],
          ['Sandbox', run.sandbox && <Id id={run.sandbox} what="the sandbox's name" />],
          ['Environment', run.environment_id && <Id id={run.environment_id} what="the environment's id" />],
          ['Prebuild', run.prebuild && <Link href="/prebuilds">{run.prebuild}</Link>],
          ['Worker', filterLink('worker_id')],
          ['Owner', filterLink('owner')],
          ['Dispatched', formatTime(run.queued_at, SHORT_TIME)],
          ['Deadline', !run.outcome && run.deadline_at && formatTime(run.deadline_at, SHORT_TIME)],
          ['Stopped', run.stop_reason && STOP_REASONS[run.stop_reason]],
          ['Exit code', run.exit_code],
          ['Report', reportOf(run)],
          ['In Warp', run.warp.state && <code>{run.warp.state}</code>],
        ]}
      />
      {metadata.length > 0 && (
        <details>
          <summary>Metadata ({metadata.length})</summary>
          <Facts class="metadata" facts={metadata.map(([name, value]) => [name, <pre>{value}</pre>])} />
        </details>
      )}
    </Card>
  );
}

export function Images({ run }: SectionProps): JSX.Element {
  return (
    <Card title="Images">
      <ul class="images grid">
        {run.images.map(({ image, id, mount_path, read_write, unchecked }) => (
          <li key={mount_path}>
            <span class="muted small">
              {mount_path ? `Sidecar at ${mount_path}${read_write ? ', writable' : ''}` : 'Task'}
            </span>
            <code>{image || 'None'}</code>
            {id && <Id id={id} shown={id.slice(0, 19)} what="the image's id" />}
            {unchecked && <span class="small caution">The registry was unavailable, so the cached image ran.</span>}
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Variables({ run }: SectionProps): JSX.Element {
  return (
    <Card title="Variables" aside={<span class="muted small">Names only</span>}>
      {run.env_names.length === 0 && <p class="muted">The dispatch set none.</p>}
      <ul class="chips">
        {run.env_names.toSorted().map((name) => (
          <li key={name}>
            <code class="chip">{name}</code>
          </li>
        ))}
      </ul>
    </Card>
  );
}

export function Prompt({ run }: SectionProps): JSX.Element {
  const resource = useResource<{ prompt: string }>(runPath(run.run_id, '/prompt', run.execution_id), FETCH_ONCE);
  const copy = resource.data?.prompt && <CopyButton text={resource.data.prompt} what="the prompt" />;
  return (
    <ResourceCard title="Prompt" aside={copy} resource={resource} what="the prompt">
      {({ prompt }) =>
        prompt ? (
          <div class="prompt" tabIndex={0} dir="auto">
            {prompt}
          </div>
        ) : (
          <p class="muted">The dispatch had no prompt.</p>
        )
      }
    </ResourceCard>
  );
}

import type { JSX } from 'preact';
import { Link } from '../router.js';
import { ExternalLink } from '../ui/buttons.js';
import { RunStatus, titleOf } from '../ui/run-status.js';
import { Ago, Elapsed } from '../ui/time.js';
import { Cancel } from './cancel.js';
import type { SectionProps } from './section-props.js';

export function Header({ run, canWrite }: SectionProps): JSX.Element {
  const { link } = run.warp;
  return (
    <div class="run-header spread">
      <div>
        <nav class="muted small" aria-label="Breadcrumb">
          <Link href="/runs">Runs</Link> / <code>{run.run_id.slice(0, 8)}</code>
        </nav>
        <h1>
          <bdi>{titleOf(run)}</bdi>
        </h1>
        <div class="run-summary inline wraps muted">
          <span role="status">
            <RunStatus run={run} />
          </span>
          <span>
            Dispatched <Ago at={run.queued_at} />
          </span>
          {run.running_at && (
            <span>
              {run.reporting_at ? 'Ran' : 'Running'} for <Elapsed from={run.running_at} to={run.reporting_at} />
            </span>
          )}
          {run.state === 'running' && run.last_output_at && (
            <span>
              Last output <Ago at={run.last_output_at} />
            </span>
          )}
        </div>
      </div>
      <div class="actions">
        {link && /^https?:\/\//i.test(link) && <ExternalLink href={link}>Open in Warp</ExternalLink>}
        {canWrite && !run.outcome && <Cancel run={run} />}
      </div>
    </div>
  );
}

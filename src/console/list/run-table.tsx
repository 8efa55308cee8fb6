import type { JSX } from 'preact';
import type { Run } from '../../api/schemas/run.js';
import { formatCount } from '../format.js';
import { Link, runUrl } from '../router.js';
import { Badge } from '../ui/badge.js';
import { RunStatus, titleOf } from '../ui/run-status.js';
import { Ago, Elapsed } from '../ui/time.js';

export interface RunList {
  runs: Run[];
  next_cursor: string | null;
}

/** The most important detail of a run, which goes under its title. */
function remarkOn({ failure, queue_position, state, report, images }: Run): string | undefined {
  if (failure) return failure.message;
  if (queue_position)
    return queue_position === 1 ? 'Next to start' : `Number ${formatCount(queue_position)} in the queue`;
  if (images.some(({ pull }) => pull)) return 'Pulling images';
  if (state === 'reporting') return 'Reporting to Warp';
  return report.state === 'rejected' || report.state === 'abandoned' ? `Report ${report.state}` : undefined;
}

function Row({ run, verdicts }: { run: Run; verdicts: boolean }): JSX.Element {
  const remark = remarkOn(run);
  return (
    <tr>
      <td class="cell-status">
        <RunStatus run={run} />
      </td>
      {verdicts && <td class="cell-verdict">{run.verdict && <Badge is={run.verdict} />}</td>}
      <td class="cell-run">
        <Link class="cover-link" href={runUrl(run.run_id)}>
          <bdi>{titleOf(run)}</bdi>
        </Link>
        <div class="muted small">
          <code>{run.run_id.slice(0, 8)}</code>
          {remark && ` · ${remark}`}
        </div>
      </td>
      <td class="cell-worker">{run.worker_id}</td>
      <td class="cell-time">
        <Ago at={run.queued_at} />
      </td>
      <td class="cell-time">{run.running_at ? <Elapsed from={run.running_at} to={run.reporting_at} /> : '–'}</td>
    </tr>
  );
}

export function RunTable({ runs, stale }: { runs: Run[]; stale?: boolean }): JSX.Element {
  const verdicts = runs.some(({ verdict }) => verdict);
  return (
    <table class="table runs" aria-label="Runs, newest first" aria-busy={stale}>
      <thead>
        <tr>
          <th class="cell-status">Status</th>
          {verdicts && <th class="cell-verdict">Verdict</th>}
          <th>Run</th>
          <th class="cell-worker">Worker</th>
          <th class="cell-time">Dispatched</th>
          <th class="cell-time">Ran for</th>
        </tr>
      </thead>
      <tbody>
        {runs.map((run) => (
          <Row key={run.run_id} run={run} verdicts={verdicts} />
        ))}
      </tbody>
    </table>
  );
}

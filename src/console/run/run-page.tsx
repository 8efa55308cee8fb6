import type { ComponentType, JSX } from 'preact';
import type { Event } from '../../api/schemas/run.js';
import { Checkpoints } from '../checkpoints/checkpoints.js';
import { Documents } from '../contract/documents.js';
import { Handoff } from '../contract/handoff.js';
import { History } from '../contract/history.js';
import { UnderContract } from '../contract/standing.js';
import { Contract } from '../contract/terms.js';
import { Verdict } from '../contract/verdict.js';
import { runPath } from '../data/client.js';
import { useResource } from '../data/resource.js';
import { Log } from '../log/log.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { titleOf } from '../ui/run-status.js';
import { Blank, Loaded } from '../ui/states.js';
import { Details, Executions, Images, Prompt, Variables } from './details.js';
import { Family } from './family.js';
import { Header } from './header.js';
import { RunNotices } from './notices.js';
import type { SectionProps } from './section.js';
import { Timeline } from './timeline.js';

/** The page, in order. A section with nothing to say renders nothing. */
const SECTIONS: Record<'top' | 'main' | 'side', ComponentType<SectionProps>[]> = {
  top: [Header, RunNotices, Verdict],
  main: [Handoff, Contract, History, Checkpoints, Timeline, Log, Prompt],
  side: [Documents, Family, Executions, Details, Images, Variables],
};

/** A pull's progress, a place in the queue and the time of the last output all change with no event. */
const POLL_MS = { queued: 2000, starting: 500, running: 5000, reporting: 5000, finished: undefined };

function Execution({ run, canWrite }: Omit<SectionProps, 'events'>): JSX.Element {
  const events = useResource<{ events: Event[] }>(runPath(run.run_id, '/events', run.execution_id), {
    changedBy: ({ run_id }) => run_id === run.run_id,
  });
  const render = (place: keyof typeof SECTIONS): JSX.Element[] =>
    SECTIONS[place].map((Section, index) => <Section key={index} run={run} events={events} canWrite={canWrite} />);
  const page = (
    <>
      {render('top')}
      <div class="run-columns">
        <div class="stack">{render('main')}</div>
        <div class="stack">{render('side')}</div>
      </div>
    </>
  );
  return run.verdict ? <UnderContract run={run}>{page}</UnderContract> : page;
}

export function RunPage({ params: { runId = '' }, query, status }: PageProps): JSX.Element {
  const resource = useResource<SectionProps['run']>(runPath(runId, '', query.get('execution_id')), {
    changedBy: ({ run_id }) => run_id === runId,
    poll: ({ state }) => POLL_MS[state],
  });
  useTitle(resource.data ? titleOf(resource.data) : 'Run');
  if (resource.error?.status === 404) {
    return (
      <Blank icon="search" title="Run not found" level="h1">
        <p>{resource.error.message}</p>
        <Link href="/runs">See all runs</Link>
      </Blank>
    );
  }
  return (
    <Loaded resource={resource} what="the run" level="h1">
      {(run) => (
        <Execution key={`${run.execution_id} ${run.queued_at}`} run={run} canWrite={status.caller.scope === 'admin'} />
      )}
    </Loaded>
  );
}

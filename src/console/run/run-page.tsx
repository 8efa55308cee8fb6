import type { ComponentType, JSX } from 'preact';
import type { Event } from '../../api/schemas/run.js';
import { ChangesCard } from '../changes/changes-card.js';
import { Checkpoints } from '../checkpoints/checkpoints.js';
import { ContractProvider } from '../contract/context.js';
import { Contract } from '../contract/contract-card.js';
import { Documents } from '../contract/documents.js';
import { Handoff } from '../contract/handoff.js';
import { History } from '../contract/history.js';
import { Verdict } from '../contract/verdict.js';
import { runPath } from '../data/client.js';
import { useResource, useRunResource } from '../data/resource.js';
import { Log } from '../log/log.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { titleOf } from '../ui/run-status.js';
import { Loaded } from '../ui/states.js';
import { Details, Executions, Images, Prompt, Variables } from './details.js';
import { Header } from './header.js';
import { RunNotices } from './notices.js';
import { RelatedRuns } from './related-runs.js';
import type { SectionProps } from './section-props.js';
import { Timeline } from './timeline.js';

/** The page's sections, in order. A section with nothing to say renders nothing. */
const SECTIONS: Record<'top' | 'main' | 'side', ComponentType<SectionProps>[]> = {
  top: [Header, RunNotices, Verdict],
  main: [ChangesCard, Handoff, Contract, History, Checkpoints, Timeline, Log, Prompt],
  side: [Documents, RelatedRuns, Executions, Details, Images, Variables],
};

/** A pull's progress, a place in the queue and the time of the last output all change with no event. */
const POLL_MS = { queued: 2000, starting: 500, running: 5000, reporting: 5000, finished: undefined };

function Execution({ run, canWrite }: Omit<SectionProps, 'events'>): JSX.Element {
  const events = useRunResource<{ events: Event[] }>(run, '/events');
  const render = (place: keyof typeof SECTIONS): JSX.Element[] =>
    SECTIONS[place].map((Section, index) => <Section key={index} run={run} events={events} canWrite={canWrite} />);
  const page = (
    <>
      {render('top')}
      <div class="columns run-columns">
        <div class="stack">{render('main')}</div>
        <div class="stack">{render('side')}</div>
      </div>
    </>
  );
  return run.verdict ? <ContractProvider run={run}>{page}</ContractProvider> : page;
}

export function RunPage({ params: { runId = '' }, query, status }: PageProps): JSX.Element {
  const resource = useResource<SectionProps['run']>(runPath(runId, '', query.get('execution_id')), {
    changedBy: ({ run_id }) => run_id === runId,
    poll: ({ state }) => POLL_MS[state],
  });
  useTitle(resource.data ? titleOf(resource.data) : 'Run');
  const notFound = { title: 'Run not found', link: <Link href="/runs">See all runs</Link> };
  return (
    <Loaded resource={resource} what="the run" level="h1" notFound={notFound}>
      {(run) => (
        <Execution key={`${run.execution_id} ${run.queued_at}`} run={run} canWrite={status.caller.scope === 'admin'} />
      )}
    </Loaded>
  );
}

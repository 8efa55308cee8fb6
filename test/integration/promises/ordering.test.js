import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import * as fc from 'fast-check';
import t from 'tap';
import { Harness } from '../../support/harness.js';

const h = await Harness.start(t, { standbys: 1, max_runs: 4 });

const executionId = fc.constantFrom('a', 'b');
const action = fc.oneof(
  { weight: 3, arbitrary: fc.record({ do: fc.constant('dispatch'), id: executionId, lasts: fc.constantFrom(0, 0.3) }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant('cancel'), id: fc.oneof(executionId, fc.constant('')) }) },
  { weight: 3, arbitrary: fc.record({ do: fc.constantFrom('pause', 'await start', 'await exit') }) },
);
const stories = await fc.sample(fc.array(action, { minLength: 3, maxLength: 8 }), { seed: 2027, numRuns: 20 });

/** Plays one run's story, and gives the ways in which what happened breaks a promise. */
async function faultsOf(story) {
  const runId = randomUUID();
  const [accepted, mustCancel, faults] = [[], new Set(), []];
  const early = new Set();
  const check = (holds, fault) => holds || faults.push(fault);
  const current = async () => accepted.length > 0 && (await h.show(runId));

  for (const { do: what, id, lasts } of story) {
    if (what === 'pause') await sleep(30);
    while (what === 'await start' && ['queued', 'starting'].includes((await current()).state)) await sleep(20);
    if (what === 'await exit' && accepted.length > 0) await h.finished(runId);
    if (what === 'cancel') {
      const { body } = await h.cancel(runId, { execution_id: id });
      if (body.state === null) early.add(id);
    }
    if (what !== 'dispatch') continue;
    const body = h.payload({ runId, executionId: id, script: `sleep ${lasts}`, env: { STAND_IN_LABEL: id } });
    const { status } = await h.request('POST', '/oz/dispatch', { body });
    check(status === (accepted.includes(id) ? 200 : 202), `dispatch ${id} answered ${status}`);
    if (status === 202 && [early.delete(id), early.delete('')].includes(true)) mustCancel.add(id);
    if (status === 202) accepted.push(id);
  }
  if (accepted.length === 0) return faults;

  await Promise.all(accepted.map((id) => h.finished(runId, id)));
  const { executions } = await h.show(runId);
  const heard = h.warp.calls.filter(
    (call) => call.runId === runId && ['started', 'report-shutdown'].includes(call.kind),
  );
  check(
    executions.map((execution) => execution.execution_id).join() === accepted.join(),
    'an execution is missing or doubled',
  );
  for (const [index, { execution_id: id, outcome, stop_reason, report, starting_at }] of executions.entries()) {
    const starts = heard.filter(({ kind, body }) => kind === 'started' && body === id).length;
    const isLast = index === executions.length - 1;
    check(
      outcome === 'completed' ? starts === 1 : outcome === 'cancelled' && stop_reason && starts <= 1,
      `${id} was ${outcome} with ${starts} starts`,
    );
    check(!mustCancel.has(id) || starts === 0, `${id} started after its cancel`);
    check(report.state === 'sent' || (report.state === 'superseded' && !isLast), `${id}'s report is ${report.state}`);
    check(
      index === 0 || !starting_at || starting_at >= executions[index - 1].finished_at,
      `${id} overlapped its elder`,
    );
  }
  const reports = heard.filter(({ kind }) => kind === 'report-shutdown').length;
  check(reports === executions.filter(({ report }) => report.state === 'sent').length, `Warp had ${reports} reports`);
  check(heard.at(-1).kind === 'report-shutdown', 'the last that Warp heard was not a report');
  return faults;
}

const results = await Promise.all(stories.map(faultsOf));
for (const [index, faults] of results.entries()) {
  t.strictSame(faults, [], stories[index].map((step) => `${step.do} ${step.id ?? ''}`.trim()).join(', '));
}

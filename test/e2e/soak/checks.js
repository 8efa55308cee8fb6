import { KINDS, WHOLE_LOG } from './kinds.js';
import { apiKeyOf } from './player.js';

/** The faults after which the server cannot know whether a report arrived. */
const HIDE_A_REPORT = ['SIGKILL', 'engine restart', 'frozen engine', 'frozen reporter'];

/** All that the server, the stand-in Warp and the timeline say about one run. */
export class Evidence {
  static async of({ h, timeline }, plan) {
    const [run, log, events] = await Promise.all([h.show(plan.id), h.logs(plan.id), h.events(plan.id)]);
    const expected = KINDS[plan.kind];
    const changes = expected.contract && (await h.request('GET', `/v1/runs/${plan.id}/changes`)).body;
    const reasons = expected.contract && (await h.request('GET', `/v1/runs/${plan.id}/contract`)).body.reasons;
    const calls = h.warp.calls.filter(({ runId }) => runId === plan.id);
    return Object.assign(new Evidence(), { plan, expected, run, log, events, changes, reasons, calls, timeline });
  }

  /** The calls of one kind that Warp took from an execution, or only those with this `body`. */
  heard(kind, { execution_id }, body) {
    const apiKey = apiKeyOf(this.plan.id, execution_id);
    const calls = this.calls.filter((call) => call.kind === kind && call.apiKey === apiKey && call.status === 200);
    return calls.filter((call) => body === undefined || call.body === body);
  }

  /** When the run last had an event of this type. */
  timeOf(type) {
    return Date.parse(this.events.findLast((event) => event.type === type)?.at);
  }

  /** Names the fault that the server cannot be expected to save this run from, if one ended it. */
  get excuse() {
    const { run, plan, timeline } = this;
    const reason = run.failure?.reason;
    if (reason !== 'container_stopped' && reason !== 'container_lost') return undefined;
    const [from, to] = [this.timeOf('sandbox_assigned'), this.timeOf('finished')];
    const met = (...kinds) => timeline.between(from, to, ...kinds);
    if (met('engine restart').length > 0) return 'an engine restart';
    const { sandbox } = this.events.findLast(({ type }) => type === 'sandbox_assigned').detail;
    const wasFrozen = met('frozen standby').some((fault) => fault.sandbox === sandbox);
    const neverStarted = this.heard('started', run).length === 0;
    if (wasFrozen && neverStarted && met('SIGKILL').length > 0) return 'a SIGKILL during a launch in a frozen sandbox';
    // A stop that the full disk refused to record is forgotten in a crash, after its signal has gone out.
    const killsOnFullDisk = met('full disk').flatMap((full) => timeline.between(full.from, full.to + 1000, 'SIGKILL'));
    const wasStopLost = plan.kind === 'fills the disk' && killsOnFullDisk.length > 0;
    if (wasStopLost) return "the disk guard, with the runtime's own disk full and then a SIGKILL";
    const wasCancelLost = timeline.between(plan.cancelRefusedAt, plan.cancelledAt, 'SIGKILL').length > 0;
    return wasCancelLost && reason === 'container_stopped' ? 'a cancel that got 507 and then a SIGKILL' : undefined;
  }

  get mustStart() {
    return this.expected.outcome !== 'cancelled' && this.plan.kind !== 'has no image' && !this.excuse;
  }

  isReportedTooOften(execution) {
    const reports = this.heard('report-shutdown', execution);
    if (reports.length < 2) return false;
    const lastAt = performance.timeOrigin + reports.at(-1).at;
    return (
      reports.length > 1 + this.timeline.between(Date.parse(execution.reporting_at), lastAt, ...HIDE_A_REPORT).length
    );
  }
}

/** Each check is true of a run that went wrong. */
export const CHECKS = {
  lost: (it) =>
    it.run.executions.some(({ state }) => state !== 'finished') ||
    (it.mustStart && it.heard('started', it.run).length === 0),
  'started twice': (it) => it.run.executions.some((execution) => it.heard('started', execution).length > 1),
  'started after a cancel': (it) =>
    it.heard('started', it.run).length > 0 && it.timeOf('sandbox_assigned') > it.plan.cancelledAt,
  unreported: (it) => it.heard('report-shutdown', it.run).length === 0 || it.run.report.state !== 'sent',
  'reported too often': (it) => it.run.executions.some((execution) => it.isReportedTooOften(execution)),
  'false successes': (it) =>
    it.run.outcome === 'completed' &&
    (it.heard('signal', it.run, `done ${it.run.execution_id}`).length === 0 ||
      it.heard('signal', it.run, 'SIGTERM').length > 0),
  'wrong outcomes': ({ excuse, run, expected }) =>
    !excuse && (run.outcome !== expected.outcome || run.failure?.reason !== expected.reason),
  'wrong logs': ({ mustStart, log }) => mustStart && log !== WHOLE_LOG,
  'unsettled verdicts': ({ expected, events }) =>
    Boolean(expected.contract) && !events.some(({ type, detail }) => type === 'verified' && detail.trigger === 'exit'),
  'lost diffs': ({ expected, run, changes }) => Boolean(expected.contract && run.running_at) && changes?.final !== true,
  'wrong verdicts': ({ excuse, run, expected }) =>
    (run.verdict ?? undefined) !== (excuse && expected.contract ? 'blocked' : expected.verdict),
};

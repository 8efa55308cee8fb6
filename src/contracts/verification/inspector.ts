import { isDeepStrictEqual } from 'node:util';
import type { Place } from '../../runs/sandboxes/workspaces.js';
import { startFolderOf, statesOf } from '../../workspaces/baseline.js';
import { readable } from '../../workspaces/paths.js';
import { askRemote } from '../../workspaces/remote.js';
import { fingerprintOf, type Snapshot } from '../../workspaces/snapshot.js';
import { comparisonProblem, type NoView, type WorkspaceView } from '../../workspaces/view.js';
import { joinFindings } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import { isWaived } from '../gate/machine/verdict.js';
import { hardRules } from '../rules/hard-rules.js';
import type { ContractStores } from '../stores.js';
import type { Changes } from '../workspace/changes.js';
import { isCompared } from '../workspace/comparisons.js';
import { type AskRemote, examineDelivery } from '../workspace/delivery.js';
import type { WorkspaceTracker } from '../workspace/tracker.js';
import { unjudgedWorktrees } from '../workspace/worktrees.js';
import { CheckRunner, type CheckRunnerDependencies } from './check-runner.js';
import { notRun } from './checks.js';
import type { Evidence } from './grader.js';
import type { Trigger, Verification } from './verifications.js';

/** How often the checks are run while the files change under them. */
const MAX_ROUNDS = 2;

export type Findings = Pick<Evidence, 'checks' | 'rules' | 'delivery' | 'worktrees'>;

/** What was found in the workspace. Checks can write to it, so it has a fingerprint from before and after them. */
export interface Inspection extends Findings {
  before: string | null;
  after: string | null;
  /** The files changed during each round of checks, by something that may not have been the checks. */
  keptChanging?: boolean;
  /** The earlier verification whose checks still hold. */
  reused?: Verification;
}

export interface InspectionRequest {
  trigger: Trigger;
  /** The agent is still at work, so it cannot be expected to have pushed. */
  isMidTurn: boolean;
  /** Whether these findings would give a pass. Only a pass is worth another round of checks. */
  passes: (findings: Findings) => boolean;
}

/** What one look at the workspace gives, before any check runs. */
interface Look extends Omit<Findings, 'checks'> {
  fingerprint: string | null;
  folder: string;
  snapshot?: Snapshot;
  hasProblem: boolean;
  isWaived: boolean;
}

interface Dependencies extends CheckRunnerDependencies, Pick<ContractStores, 'executionContracts' | 'verifications'> {
  tracker: WorkspaceTracker;
  changes: Changes;
}

/** Gathers the evidence that is in a workspace: the results of checks, of comparisons, and of asking the remotes. */
export class Inspector {
  constructor(private readonly deps: Dependencies) {}

  async inspect(subject: ExecutionContract, place: Place, request: InspectionRequest): Promise<Inspection> {
    const { changes, tracker, verifications } = this.deps;
    const { execution, contract } = subject;
    const { sandbox } = place;
    const hasExited = execution.state !== 'running';
    const runner = new CheckRunner(this.deps, subject, place);

    for (let round = 1; ; round++) {
      let look = await this.#look(subject, sandbox, request, runner);
      // The set-up may install git.
      if (look.hasProblem && (await runner.setUp(look.folder)))
        look = await this.#look(subject, sandbox, request, runner);
      if (hasExited) await changes.keep(execution, sandbox);
      const { fingerprint: before, rules, delivery, worktrees, folder } = look;
      const inspection: Inspection = { checks: [], rules, delivery, worktrees, before, after: before };
      if (look.isWaived || contract.verifier.checks.length === 0) return inspection;

      // Checks that passed on the same files are not run again. Checks that failed always are.
      const last = verifications.latestVerification(execution.key);
      const stillHolds =
        before !== null &&
        last?.fingerprint === before &&
        last.steady &&
        !last.reasons.some(({ code }) => code === 'check');
      if (stillHolds && last.evidence && request.trigger !== 'request')
        return { ...inspection, checks: last.evidence.checks, reused: last };

      // Without hooks, nothing tells when an agent that is at work writes.
      const tellsOutputs = comparesFiles(subject) && !(request.isMidTurn && subject.gate.hooks.length === 0);
      const files = tellsOutputs && look.snapshot ? statesOf(look.snapshot) : undefined;
      const after = await tracker.duringChecks(execution, sandbox, files, async () => {
        inspection.checks = await runner.runChecks(folder);
      });
      inspection.after = after ? fingerprintOf(after) : null;
      if ((before !== null && inspection.after === before) || !request.passes(inspection)) return inspection;
      // After the exit only the checks can write. If they changed a tracked file, the rules and the diff must see that.
      if (hasExited && (round === MAX_ROUNDS || isDeepStrictEqual(trackedFiles(after), trackedFiles(look.snapshot))))
        return inspection;
      if (!hasExited && (round === MAX_ROUNDS || inspection.after === null))
        return { ...inspection, keptChanging: true };
    }
  }

  /** The inspection of a workspace that cannot be entered. */
  async withoutWorkspace(subject: ExecutionContract, cause: string): Promise<Inspection> {
    const checks = subject.contract.verifier.checks.map((check) => notRun(check, cause));
    const ask: AskRemote = () => Promise.resolve({ error: cause });
    return { checks, ...(await this.#compare(subject, { problem: cause }, ask)), before: null, after: null };
  }

  #look(
    subject: ExecutionContract,
    sandbox: string,
    { trigger, isMidTurn }: InspectionRequest,
    runner: CheckRunner,
  ): Promise<Look> {
    const { engine, executionContracts, tracker, verifications } = this.deps;
    const { execution } = subject;
    const { key } = execution;
    const ask: AskRemote = async (remote) => askRemote(engine, sandbox, await runner.environment(), remote);
    const earlier = trigger === 'request' ? undefined : verifications.latestVerification(key);

    return tracker.inspect(execution, sandbox, async (view) => {
      const snapshot = 'problem' in view ? undefined : view.snapshot;
      if (snapshot && !isMidTurn) tracker.fixFolder(key, snapshot);
      const fingerprint = snapshot ? fingerprintOf(snapshot) : null;
      const seen = {
        fingerprint,
        folder: readable(tracker.folderOf(execution) ?? (snapshot ? startFolderOf(snapshot) : '.')),
        snapshot,
        hasProblem: 'problem' in view || comparisonProblem(view) !== undefined,
        isWaived: trigger !== 'request' && isWaived(executionContracts.get(key).gate, fingerprint),
      };
      if (seen.isWaived) return { ...seen, rules: [] };
      return { ...seen, ...(await this.#compare(subject, view, isMidTurn ? undefined : ask, earlier)) };
    });
  }

  /** With no way to ask the remotes, the delivery is not due yet. Files' names and git's words may hold secrets. */
  async #compare(
    subject: ExecutionContract,
    view: WorkspaceView | NoView,
    ask: AskRemote | undefined,
    earlier?: Verification,
  ): Promise<Omit<Findings, 'checks'>> {
    const { enforcers, runs } = this.deps;
    const masker = runs.secretStore.masker(subject.execution);
    const mask = (text: string): string => masker?.mask(text) ?? text;
    const findings = [];
    for (const enforcer of enforcers) findings.push(...((await enforcer.findings?.(subject, view)) ?? []));
    const rules = joinFindings(findings).map((finding) => ({ ...finding, detail: mask(finding.detail) }));
    const { require_pushed, verifier } = subject.contract;
    const judgesWork =
      ask && !('problem' in view) && (comparesFiles(subject) || verifier.checks.some(({ required }) => required));
    const worktrees = judgesWork ? (await unjudgedWorktrees(view, verifier.checks)).map(mask) : [];
    if (!require_pushed) return { rules, worktrees };
    if (!ask) return { rules, delivery: null };
    const { problems, confirmed } = await examineDelivery(view, ask, earlier?.evidence?.delivery);
    return { rules, worktrees, delivery: { problems: problems.map(mask), confirmed } };
  }
}

function trackedFiles(snapshot: Snapshot | undefined): string[][] {
  return [...(snapshot?.files ?? [])].flatMap(([path, { inHead, state }]) => (inHead ? [[path, state]] : []));
}

function comparesFiles({ contract }: ExecutionContract): boolean {
  return contract.require_pushed === true || hardRules(contract).some(({ rule }) => isCompared(rule));
}

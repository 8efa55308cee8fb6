import type { Outcome } from '../../runs/store/execution.js';
import type { Contract, Rule } from '../contract.js';
import type { Handoff } from '../gate/machine/state.js';
import { type SummaryContext, summaryFaults } from './handoff-summary.js';

/** Raise this with any change to how evidence is graded, here or in handoff-summary.ts. */
const GRADER_VERSION = 2;

export interface CheckResult {
  id: string;
  command: string;
  required: boolean;
  status: 'passed' | 'failed' | 'not_run';
  exit_code: number | null;
  duration_ms: number;
  /** Masked, with its middle left out if it is long. */
  output: string;
  /** Why it has no exit code. */
  cause: string | null;
  /** Where it started, relative to the workspace. */
  cwd?: string;
  /** What may explain its result. */
  note?: string;
}

/** How one of a hard constraint's rules was really enforced. */
export interface RuleFinding {
  constraint: string;
  /** Null for a hard constraint from whose words no rule could be inferred. */
  rule: Rule | null;
  /** Empty if nothing enforced it. */
  enforced_by: ('container' | 'hooks' | 'verification')[];
  /** The rule was broken in spite of that. */
  violated: boolean;
  detail: string;
}

/** How the work stands against `require_pushed`. */
export interface Delivery {
  problems: string[];
  /** A hash of the state of each repository whose remote has its HEAD. */
  confirmed: string[];
}

/** All that a verification saw. Grading reads nothing else, so that it can be done again. */
export interface Evidence extends SummaryContext {
  checks: CheckResult[];
  handoff: Handoff | null;
  /** False in the middle of a turn whose handoff can only be known from Warp afterwards. */
  handoff_due: boolean;
  rules: RuleFinding[];
  /** Null in the middle of a turn, and undefined without `require_pushed`. */
  delivery?: Delivery | null;
  /** The worktrees that hold work which the checks and the rules did not see. */
  worktrees?: string[];
  /** Null while the agent runs. */
  outcome: Outcome | null;
  cost_usd: number | null;
}

export const REASON_CODES = [
  'check',
  'no_handoff',
  'summary',
  'reported_failure',
  'rule',
  'not_pushed',
  'worktree',
  'budget',
  'outcome',
] as const;

export interface Reason {
  code: (typeof REASON_CODES)[number];
  /** The check or the constraint that it is about. */
  subject: string | null;
  message: string;
}

function checkReasons({ verifier }: Contract, { checks }: Evidence): Reason[] {
  return verifier.checks.flatMap(({ id, command, required }): Reason[] => {
    const result = checks.find((check) => check.id === id && check.command === command);
    if (!required || result?.status === 'passed') return [];
    const why = result?.cause ?? (result ? `It exited with code ${result.exit_code}.` : '');
    const verb = result?.status === 'failed' ? 'failed' : 'was not run';
    const message = [`The required check "${id}" ${verb}.`, why, result?.note].filter(Boolean).join(' ');
    return [{ code: 'check', subject: id, message }];
  });
}

function handoffReasons({ require_handoff }: Contract, evidence: Evidence): Reason[] {
  const { handoff, handoff_due, outcome } = evidence;
  const reason = (code: Reason['code'], message: string): Reason => ({ code, subject: null, message });
  const reasons =
    require_handoff && handoff ? summaryFaults(handoff, evidence).map((fault) => reason('summary', fault)) : [];
  if (handoff?.status === 'failure') {
    const who =
      handoff.source === 'runtime' ? 'The runtime reported failure for the agent.' : 'The agent reported failure.';
    reasons.push(reason('reported_failure', who));
  }
  if (!handoff && require_handoff && handoff_due)
    reasons.push(reason('no_handoff', 'The turn has no handoff: finish-task has not succeeded.'));
  // After a success, an agent only idles, and how that ends says nothing about its work.
  if (outcome && outcome !== 'completed' && handoff?.status !== 'success') {
    reasons.push(reason('outcome', `The execution ended as ${outcome} before the agent had reported success.`));
  }
  return reasons;
}

function ruleReasons({ constraints }: Contract, { rules }: Evidence): Reason[] {
  return constraints.flatMap(({ id, hard }): Reason[] => {
    const findings = rules.filter(({ constraint }) => constraint === id);
    const broken = findings.find(({ violated }) => violated);
    const unenforced = findings.find(({ enforced_by }) => enforced_by.length === 0);
    if (!hard || (findings.length > 0 && !broken && !unenforced)) return [];
    const message = `The hard constraint "${id}" ${broken ? 'was broken' : 'was not enforced'}. ${(broken ?? unenforced)?.detail ?? ''}`;
    return [{ code: 'rule', subject: id, message: message.trim() }];
  });
}

function deliveryReasons({ require_pushed }: Contract, { delivery }: Evidence): Reason[] {
  if (!require_pushed || delivery === null) return [];
  const problems = delivery?.problems ?? ['Whether it was is not known.'];
  if (problems.length === 0) return [];
  return [
    { code: 'not_pushed', subject: null, message: `The work must be committed and pushed. ${problems.join(' ')}` },
  ];
}

function worktreeReasons({ worktrees = [] }: Evidence): Reason[] {
  return worktrees.map((path) => ({
    code: 'worktree',
    subject: null,
    message: `The worktree ${path} has work that was not judged. Commit it and merge it into what its main repository has checked out, or remove the worktree.`,
  }));
}

export interface Grade {
  result: 'passed' | 'blocked';
  /** Why the work is not done. */
  reasons: Reason[];
  grader_version: number;
}

export function grade(contract: Contract, evidence: Evidence): Grade {
  const { budget_usd: budget = Infinity } = contract;
  const cost = evidence.cost_usd ?? 0;
  const overspent: Reason = {
    code: 'budget',
    subject: null,
    message: `The run cost $${cost.toFixed(2)}, over its budget of $${budget}.`,
  };
  const reasons = [
    ...worktreeReasons(evidence),
    ...checkReasons(contract, evidence),
    ...ruleReasons(contract, evidence),
    ...deliveryReasons(contract, evidence),
    ...handoffReasons(contract, evidence),
    ...(cost > budget ? [overspent] : []),
  ];
  return { result: reasons.length > 0 ? 'blocked' : 'passed', reasons, grader_version: GRADER_VERSION };
}

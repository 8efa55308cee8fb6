import { type Static, Type } from 'typebox';
import { type Contract, RULES } from '../../contracts/contract.js';
import type { Receipt } from '../../contracts/documents.js';
import { REASON_CODES } from '../../contracts/verification/grader.js';
import { ENTRY_KINDS, TRIGGERS, type Verification } from '../../contracts/verification/verifications.js';
import { type Execution, VERDICTS } from '../../runs/store/execution.js';
import type { Context } from '../context.js';
import { Described, Nullable, OneOf, Time } from './builders.js';

const Handoff = Type.Object({
  status: OneOf(['success', 'failure']),
  summary: Type.String({ description: 'Markdown, with secrets masked.' }),
  source: OneOf(
    ['finish_task', 'warp', 'runtime'],
    "The agent's own call, the run's state at Warp, or the runtime in the agent's place.",
  ),
});

const Reasons = Type.Array(
  Type.Object({ code: OneOf(REASON_CODES), subject: Nullable(Type.String()), message: Type.String() }),
  { description: 'Why the work is not done. Empty for a pass.' },
);

const Rules = Type.Array(
  Type.Object({
    constraint: Type.String(),
    rule: Nullable(OneOf(RULES), 'Null if no rule could be inferred from the description.'),
    enforced_by: Type.Array(OneOf(['container', 'hooks', 'verification']), {
      description: 'Empty if nothing enforced it.',
    }),
    violated: Type.Boolean(),
    detail: Type.String(),
  }),
  { description: 'How each hard rule was really enforced.' },
);

export const VerificationView = Type.Object(
  {
    id: Type.Integer(),
    execution_id: Type.String(),
    at: Time,
    kind: OneOf(ENTRY_KINDS, 'A diagnostic is old evidence graded again. It changes no verdict.'),
    trigger: OneOf(TRIGGERS),
    result: OneOf(
      ['passed', 'blocked', 'waived', 'pending'],
      '`pending` if the files kept changing during the checks.',
    ),
    by: Nullable(Type.String(), 'The token that asked for it.'),
    reason: Nullable(Type.String(), "A waiver's reason."),
    contract_digest: Type.String(),
    grader_version: Type.Integer(),
    work: Nullable(Type.String(), "The workspace's fingerprint. With `turn`, it is the work that this holds for."),
    turn: Type.Integer(),
    based_on: Nullable(Type.Integer(), 'The entry that was waived or graded again, or whose checks still held.'),
    reasons: Reasons,
    checks: Type.Array(
      Type.Object({
        id: Type.String(),
        command: Type.String(),
        required: Type.Boolean(),
        status: OneOf(['passed', 'failed', 'not_run']),
        exit_code: Nullable(Type.Integer()),
        duration_ms: Type.Integer(),
        output: Type.String({ description: 'Masked. Of a long one, the first 8 KiB and the last 24 KiB.' }),
        cause: Nullable(Type.String(), 'Why it has no exit code.'),
        cwd: Nullable(Type.String(), 'Where it started, relative to /workspace.'),
        note: Nullable(Type.String(), 'What may explain its result, such as a tool that its sandbox lacks.'),
      }),
    ),
    handoff: Nullable(Handoff),
    rules: Rules,
  },
  { $id: 'Verification', description: "An entry in a run's append-only history." },
);
export type VerificationView = Static<typeof VerificationView>;

export const RunContract = Described(
  'The contract, and how the execution stands against it at its last verification.',
  {
    contract: Type.Unsafe<Contract>({
      type: 'object',
      additionalProperties: true,
      description: "The execution's copy, with defaults filled in.",
    }),
    digest: Type.String(),
    source: Type.String({ description: 'Where it came from, with the version of a preset.' }),
    verdict: OneOf(VERDICTS),
    harness: Type.String(),
    hooks: Type.Array(Type.String(), { description: 'The kinds of hook that have fired: `claude`, `codex`, `warp`.' }),
    turn: Type.Integer(),
    refusals: Type.Integer({ description: 'In this turn.' }),
    handoff: Nullable(Handoff, "This turn's."),
    verification_id: Nullable(Type.Integer(), 'The last verification, which gave `reasons`, `criteria` and `rules`.'),
    reasons: Reasons,
    criteria: Type.Array(
      Type.Object({
        id: Type.String(),
        description: Type.String(),
        check: Nullable(Type.String()),
        status: OneOf(['met', 'unmet', 'unproven']),
      }),
    ),
    rules: Rules,
    cost_usd: Nullable(Type.Number()),
    workspace_kept_until: Nullable(Time, 'After the exit, until when a blocked run can be checked again.'),
  },
);
export type RunContract = Static<typeof RunContract>;

export const Document = Type.Object({
  key: Type.String(),
  revision: Type.Integer(),
  url: Type.String({ description: 'The canonical link. It shows the current revision.' }),
  digest: Type.String(),
  size: Type.Integer(),
  execution_id: Type.String(),
  saved_at: Time,
});
export type Document = Static<typeof Document>;

export function documentView<T extends Receipt>(receipt: T): Omit<T, 'saved_at'> & { saved_at: string } {
  return { ...receipt, saved_at: new Date(receipt.saved_at).toISOString() };
}

export function verificationView(
  { evidence, at, fingerprint, ...entry }: Verification,
  { execution_id }: Execution,
): VerificationView {
  const { checks = [], handoff = null, rules = [] } = evidence ?? {};
  return {
    ...entry,
    work: fingerprint,
    execution_id,
    at: new Date(at).toISOString(),
    checks: checks.map((check) => ({ ...check, cwd: check.cwd ?? null, note: check.note ?? null })),
    handoff,
    rules,
  };
}

export function runContractView({ key, verdict, workspace }: Execution, context: Context): RunContract {
  const { contract, digest, source, harness, gate } = context.executionContracts.get(key);
  const { id: verification_id = null, evidence, reasons = [] } = context.verifications.latestVerification(key) ?? {};
  const proved = { passed: 'met', failed: 'unmet', not_run: 'unproven' } as const;
  const heldUntil = workspace === null ? 0 : (context.workspaces.heldUntil(key) ?? 0);
  return {
    contract,
    digest,
    source,
    verdict: verdict ?? 'pending',
    harness,
    hooks: gate.hooks,
    turn: gate.turn,
    refusals: gate.refusals,
    handoff: gate.handoff ?? null,
    verification_id,
    reasons,
    criteria: contract.criteria.map(({ id, description, check = null }) => {
      const { status = 'not_run' } = evidence?.checks.find((result) => result.id === check) ?? {};
      return { id, description, check, status: proved[status] };
    }),
    rules: evidence?.rules ?? [],
    cost_usd: gate.costUsd ?? null,
    workspace_kept_until: heldUntil > Date.now() && heldUntil < Infinity ? new Date(heldUntil).toISOString() : null,
  };
}

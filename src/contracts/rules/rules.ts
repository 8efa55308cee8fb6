import type { Rule } from '../contract.js';
import type { Enforcer } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import type { HookEvent, ToolCall } from '../gate/hook-events.js';
import type { ContractStores } from '../stores.js';
import type { RuleFinding } from '../verification/grader.js';
import type { Baseline, Baselines } from './baselines.js';
import { hardRules } from './hard-rules.js';
import { judgeConstraints } from './judge.js';

const LONGEST_QUOTE = 500;
const NO_HOOK = 'No hook fired, so no tool call was judged.';

const ADVICE: Partial<Record<Rule, string>> = {
  read_only: 'Keep scratch files under /tmp, with their paths written out. Any change to the workspace fails the run.',
};

type Enforcement = Pick<RuleFinding, 'enforced_by' | 'violated' | 'detail'>;

interface Dependencies extends Pick<ContractStores, 'db' | 'runs' | 'telemetry'> {
  baselines: Baselines;
}

const isReadOnly = ({ contract }: ExecutionContract): boolean =>
  hardRules(contract).some(({ rule }) => rule === 'read_only');

function byHooks(hooked: boolean): Enforcement {
  return { enforced_by: hooked ? ['hooks'] : [], violated: false, detail: hooked ? '' : NO_HOOK };
}

function byComparison(hooked: boolean, baseline: Baseline | undefined, compared: boolean): Enforcement {
  const hooks = byHooks(hooked);
  const finding = (enforced_by: Enforcement['enforced_by'], detail: string, violated = false): Enforcement => ({
    enforced_by,
    violated,
    detail: `${hooks.detail} ${detail}`.trim(),
  });
  const both = [...hooks.enforced_by, 'verification' as const];
  const changed = baseline?.state === 'changed';
  if (!baseline?.fingerprint || (!compared && !changed))
    return finding(hooks.enforced_by, 'The workspace could not be compared with its earlier state.');
  if (!changed) return finding(both, 'The workspace is unchanged.');
  if (baseline.taken === 'first_hook') return finding(both, 'The workspace has changed since the agent began.', true);
  return finding([], "The workspace has changed since launch, and no hook marked where the agent's own work began.");
}

/** Enforces the rules that are judged from tool calls. */
export class Rules implements Enforcer {
  constructor(private readonly deps: Dependencies) {}

  async beforeLaunch(subject: ExecutionContract, sandbox: string): Promise<void> {
    if (isReadOnly(subject)) await this.deps.baselines.atLaunch(subject.execution.key, sandbox);
  }

  /** Warp's CLI clones repositories after the launch, so the workspace as the agent finds it is only known now. */
  async onFirstHook({ execution: { key, sandbox } }: ExecutionContract, event: HookEvent): Promise<void> {
    const agentHasYetToAct = ['session_start', 'prompt', 'before_tool'].includes(event.is);
    if (sandbox && agentHasYetToAct) await this.deps.baselines.atFirstHook(key, sandbox);
  }

  async beforeTool({ execution, contract }: ExecutionContract, call: ToolCall): Promise<string | undefined> {
    const { db, runs, telemetry } = this.deps;
    const { key, sandbox } = execution;
    if (sandbox) await this.deps.baselines.beforeAgent(key, sandbox);
    const { broken, allowedByPattern } = judgeConstraints(hardRules(contract), call);
    if (allowedByPattern) telemetry.count('allowed_commands', key);
    if (!broken) return undefined;

    const { constraint, rule } = broken;
    const masker = runs.secretStore.masker(execution);
    // The text is masked before it is cut, since half of a secret would not be recognised.
    const quote = (text: string): string => masker?.mask(text).slice(0, LONGEST_QUOTE) ?? '';
    const quoted = call.kind === 'shell' ? { command: quote(call.command) } : { tool: quote(call.tool) };
    const reason = quote(broken.reason);
    db.transaction(() => {
      runs.executions.addEvent(key, { type: 'rule_blocked', rule, constraint: constraint.id, reason, ...quoted });
      telemetry.count(`blocks.${rule}`, key);
    });
    return [
      `This was not run: ${reason}.`,
      `The run's contract has the hard constraint "${constraint.id}" (${rule}): ${constraint.description}`,
      ADVICE[rule] ?? 'Do the work within that constraint, or report that it stops you.',
    ].join('\n');
  }

  async beforeChecks(subject: ExecutionContract): Promise<void> {
    if (isReadOnly(subject)) await this.deps.baselines.beforeChecks(subject.execution.key);
  }

  afterChecks({ execution }: ExecutionContract, sandbox: string): Promise<void> {
    return this.deps.baselines.afterChecks(execution.key, sandbox);
  }

  async findings(subject: ExecutionContract, sandbox: string | undefined): Promise<RuleFinding[]> {
    const { contract, gate } = subject;
    const { key } = subject.execution;
    const hooked = gate.hooks.length > 0;
    if (sandbox && isReadOnly(subject)) await this.deps.baselines.compare(key, sandbox);

    const hard = hardRules(contract);
    const matched = hard
      .filter(({ rule }) => rule !== 'deny_network')
      .map(({ constraint, rule }): RuleFinding => {
        const { detail, ...how } =
          rule === 'read_only' ? byComparison(hooked, this.deps.baselines.find(key), !!sandbox) : byHooks(hooked);
        const inferred = constraint.rule ? '' : `The rule ${rule} was inferred from its description.`;
        return { constraint: constraint.id, rule, ...how, detail: `${detail} ${inferred}`.trim() };
      });
    const unmatched = contract.constraints
      .filter((constraint) => constraint.hard && !hard.some((one) => one.constraint === constraint))
      .map(({ id }): RuleFinding => {
        const detail = 'No rule matches its description. Give it a rule, or make it soft.';
        return { constraint: id, rule: null, enforced_by: [], violated: false, detail };
      });
    return [...matched, ...unmatched];
  }
}

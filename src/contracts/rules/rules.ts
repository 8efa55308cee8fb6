import type { Rule } from '../contract.js';
import type { Enforcer } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import type { ToolCall } from '../gate/hook-events.js';
import type { ContractStores } from '../stores.js';
import type { RuleFinding } from '../verification/grader.js';
import { isCompared } from '../workspace/comparisons.js';
import { hardRules } from './hard-rules.js';
import { judgeConstraints } from './judge.js';

const LONGEST_QUOTE = 500;
const NO_HOOK = 'No hook fired, so no tool call was judged.';

const ADVICE: Partial<Record<Rule, string>> = {
  read_only: 'Keep scratch files under /tmp, with their paths written out. Any change to the workspace fails the run.',
};

type Dependencies = Pick<ContractStores, 'db' | 'runs' | 'telemetry'>;

/** Enforces the rules that are judged from tool calls. */
export class Rules implements Enforcer {
  constructor(private readonly deps: Dependencies) {}

  beforeTool({ execution, contract }: ExecutionContract, call: ToolCall): string | undefined {
    const { db, runs, telemetry } = this.deps;
    const { key } = execution;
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

  findings({ contract, gate }: ExecutionContract): RuleFinding[] {
    const hooked = gate.hooks.length > 0;
    const hard = hardRules(contract);
    const matched = hard
      .filter(({ rule }) => rule !== 'deny_network')
      .map(({ constraint, rule }): RuleFinding => {
        // The rules that are compared say for themselves how they were enforced.
        const enforced_by = hooked && !isCompared(rule) ? ['hooks' as const] : [];
        const detail = hooked ? '' : NO_HOOK;
        const inferred = constraint.rule ? '' : `The rule ${rule} was inferred from its description.`;
        return {
          constraint: constraint.id,
          rule,
          enforced_by,
          violated: false,
          detail: `${detail} ${inferred}`.trim(),
        };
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

import type { Settings } from '../../config/settings.js';
import type { Launch } from '../../runs/lifecycle/hooks.js';
import type { Contract } from '../contract.js';
import type { Enforcer } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import type { RuleFinding } from '../verification/grader.js';
import { allowList, networkRules, useProxy } from './allow-list.js';
import { type EgressController, Unenforceable } from './egress-controller.js';
import type { NetworkRecord } from './network-record.js';

const applies = (contract: Contract): boolean => networkRules(contract).length > 0;

interface Dependencies {
  networkRecord: NetworkRecord;
  /** Undefined on an engine that cannot isolate a sandbox. */
  egress: EgressController | undefined;
  settings: Settings;
}

/** Enforces `deny_network`. Data that has left cannot be recalled, so no agent is launched unless the rule holds. */
export class NetworkRule implements Enforcer {
  constructor(private readonly deps: Dependencies) {}

  async beforeLaunch(subject: ExecutionContract, sandbox: string, launch: Launch): Promise<void> {
    if (!applies(subject.contract)) return;
    const allow = allowList(subject, launch, this.deps.settings);
    await this.#admit(subject, sandbox, allow, launch.env);
    this.deps.networkRecord.recordAllowed(subject.execution.key, allow);
  }

  async beforeChecks(subject: ExecutionContract, sandbox: string, env: Map<string, string>): Promise<void> {
    if (applies(subject.contract))
      await this.#admit(subject, sandbox, this.deps.networkRecord.allowed(subject.execution.key) ?? [], env);
  }

  async afterChecks({ execution, contract }: ExecutionContract): Promise<void> {
    if (applies(contract)) await this.deps.egress?.catchUp(execution.key);
  }

  async findings(subject: ExecutionContract): Promise<RuleFinding[]> {
    const rules = networkRules(subject.contract);
    if (rules.length === 0) return [];
    if (this.deps.networkRecord.allowed(subject.execution.key)) await this.deps.egress?.catchUp(subject.execution.key);
    const finding = this.#finding(subject);
    return rules.map(({ constraint, rule }) => ({ constraint: constraint.id, rule, violated: false, ...finding }));
  }

  #finding({ execution: { key, failure } }: ExecutionContract): Pick<RuleFinding, 'enforced_by' | 'detail'> {
    const allowed = this.deps.networkRecord.allowed(key);
    const why = failure ? ` ${failure.message} ${failure.hint}` : '';
    const fault = allowed ? this.deps.networkRecord.lapse(key) : `The agent was not launched.${why}`;
    if (fault) return { enforced_by: [], detail: fault };
    const detail = `A probe reached only the proxy, which allowed ${allowed?.join(', ')}. Requests blocked: ${this.deps.networkRecord.blockCount(key)}.`;
    return { enforced_by: ['container'], detail };
  }

  async #admit(
    { execution }: ExecutionContract,
    sandbox: string,
    allow: string[],
    env: Map<string, string>,
  ): Promise<void> {
    if (!this.deps.egress) {
      const cause = `The ${this.deps.settings.engine} engine cannot cut a run off from the network.`;
      throw new Unenforceable(cause, 'Use the docker engine, or make the constraint soft with hard: false.');
    }
    useProxy(env, await this.deps.egress.admit(sandbox, { key: execution.key, allow }));
  }
}

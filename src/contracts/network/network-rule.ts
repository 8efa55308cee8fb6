import type { Shape } from '../../engine/sandboxes.js';
import type { Launch } from '../../runs/lifecycle/hooks.js';
import type { Contract } from '../contract.js';
import type { EnforcerDependencies } from '../contracts.js';
import type { Enforcer, Subject } from '../enforcer.js';
import type { RuleFinding } from '../verification/grader.js';
import { allowList, networkRules, useProxy } from './allow-list.js';
import { EgressController, unenforceable } from './egress-controller.js';
import { NetworkRecord } from './network-record.js';

const applies = (contract: Contract): boolean => networkRules(contract).length > 0;

/** Enforces `deny_network`. What has left cannot be called back, so where the rule would not hold, no agent is launched. */
export class NetworkRule implements Enforcer {
  readonly #record: NetworkRecord;
  readonly #egress: EgressController | undefined;

  constructor(private readonly deps: EnforcerDependencies) {
    const { isolation } = deps.engine;
    this.#record = new NetworkRecord(deps);
    this.#egress = isolation && new EgressController(isolation, this.#record, deps);
  }

  shaping(contract: Contract): { offline: true } | undefined {
    return applies(contract) ? { offline: true } : undefined;
  }

  async sandboxCreated({ offline }: Shape): Promise<void> {
    if (offline) await this.#egress?.refresh();
  }

  async launching(subject: Subject, sandbox: string, launch: Launch): Promise<void> {
    if (!applies(subject.agreement.contract)) return;
    const allow = allowList(subject, launch, this.deps.settings);
    await this.#admit(subject, sandbox, allow, launch.env);
    this.#record.fenced(subject.execution.key, allow);
  }

  async checking(subject: Subject, sandbox: string, env: Map<string, string>): Promise<void> {
    if (applies(subject.agreement.contract))
      await this.#admit(subject, sandbox, this.#record.allowed(subject.execution.key) ?? [], env);
  }

  async checked({ execution, agreement }: Subject): Promise<void> {
    if (applies(agreement.contract)) await this.#egress?.catchUp(execution.key);
  }

  async findings(subject: Subject): Promise<RuleFinding[]> {
    const rules = networkRules(subject.agreement.contract);
    if (rules.length === 0) return [];
    if (this.#record.allowed(subject.execution.key)) await this.#egress?.catchUp(subject.execution.key);
    const finding = this.#finding(subject);
    return rules.map(({ constraint, rule }) => ({ constraint: constraint.id, rule, violated: false, ...finding }));
  }

  #finding({ execution: { key, failure } }: Subject): Pick<RuleFinding, 'enforced_by' | 'detail'> {
    const allowed = this.#record.allowed(key);
    const why = failure ? ` ${failure.message} ${failure.hint}` : '';
    const fault = allowed ? this.#record.lapse(key) : `The agent was not launched.${why}`;
    if (fault) return { enforced_by: [], detail: fault };
    const detail = `A probe reached only the proxy, which allowed ${allowed?.join(', ')}. Requests blocked: ${this.#record.blocks(key)}.`;
    return { enforced_by: ['container'], detail };
  }

  async #admit({ execution }: Subject, sandbox: string, allow: string[], env: Map<string, string>): Promise<void> {
    if (!this.#egress) {
      const cause = `The ${this.deps.settings.engine} engine cannot cut a run off from the network.`;
      throw unenforceable(cause, 'Use the docker engine, or make the constraint soft with hard: false.');
    }
    useProxy(env, await this.#egress.admit(sandbox, { key: execution.key, allow }));
  }
}

import { SandboxInterrupted } from '../../runs/sandboxes/command.js';
import type { Place } from '../../runs/sandboxes/workspaces.js';
import type { Check } from '../contract.js';
import type { Enforcer } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import type { ContractStores } from '../stores.js';
import type { AgentEnvironments } from '../workspace/agent-environments.js';
import { noteFor, notRun, runCheck } from './checks.js';
import type { CheckResult } from './grader.js';

const SETUP_TIMEOUT = '30m';

export interface CheckRunnerDependencies extends Pick<ContractStores, 'runs' | 'engine'> {
  agentEnvironments: AgentEnvironments;
  enforcers: Enforcer[];
}

/** Runs the commands of one verification, with what the agent had. */
export class CheckRunner {
  #environment: Promise<Map<string, string>> | undefined;
  #setup: CheckResult | undefined;

  constructor(
    private readonly deps: CheckRunnerDependencies,
    private readonly subject: ExecutionContract,
    private readonly place: Place,
  ) {}

  /** The run's variables, those that its agent got after the launch, and those that its rules need. */
  environment(): Promise<Map<string, string>> {
    this.#environment ??= this.#makeEnvironment();
    return this.#environment;
  }

  /** Runs the verifier's `setup`, if the sandbox is a fresh one that has not had it. Resolves to true if it ran. */
  async setUp(folder: string): Promise<boolean> {
    const { setup: command } = this.subject.contract.verifier;
    if (!command || !this.place.isFresh || this.#setup) return false;
    this.#setup = await this.#run({ id: 'setup', command, timeout: SETUP_TIMEOUT, required: true }, folder);
    return true;
  }

  /** `folder` is where the agent started. */
  async runChecks(folder: string): Promise<CheckResult[]> {
    const { contract } = this.subject;
    const { checks, setup } = contract.verifier;
    await this.setUp(folder);
    if (this.#setup && this.#setup.status !== 'passed') {
      const { cause, exit_code, output } = this.#setup;
      const why = `The verifier's setup failed. ${cause ?? `It exited with code ${exit_code}.`}`;
      return checks.map((check) => ({ ...notRun(check, why), output }));
    }
    const results: CheckResult[] = [];
    for (const check of checks) {
      const result = await this.#run(check, folder);
      results.push({ ...result, note: noteFor(check, result, { isFresh: this.place.isFresh, hasSetup: !!setup }) });
    }
    for (const enforcer of this.deps.enforcers) await enforcer.afterChecks?.(this.subject);
    return results;
  }

  async #run(check: Check, folder: string): Promise<CheckResult> {
    const { engine, runs } = this.deps;
    const { sandbox } = this.place;
    const masker = runs.secretStore.masker(this.subject.execution);
    if (!masker) return notRun(check, "The run's secrets are no longer kept.");
    return runCheck(check, { engine, sandbox, folder, masker, env: await this.environment() }).catch(
      async (error: unknown) => {
        // If the sandbox is still running, the check itself killed its shell.
        if (!(error instanceof SandboxInterrupted) || (await engine.sandboxes.status(sandbox)).state !== 'running')
          throw error;
        return notRun(check, 'It was killed before it could end.');
      },
    );
  }

  async #makeEnvironment(): Promise<Map<string, string>> {
    const { agentEnvironments, enforcers, runs } = this.deps;
    const { execution } = this.subject;
    const env = new Map([
      ...(runs.secretStore.credentials(execution)?.env ?? []),
      ...agentEnvironments.of(execution.key),
    ]);
    for (const enforcer of enforcers) await enforcer.beforeChecks?.(this.subject, this.place.sandbox, env);
    return env;
  }
}

import { steadyNow } from '../async/timers.js';
import { folderOf, type Prebuild } from '../config/prebuilds.js';
import type { Settings } from '../config/settings.js';
import type { Engine, EngineFacts } from '../engine/engine.js';
import type { Image } from '../engine/images.js';
import { type Invocation, runCommand } from '../runs/sandboxes/command.js';
import { shellCommand } from '../runs/sandboxes/script.js';
import { duration } from '../text/duration.js';
import type { BuildLog } from './build-log.js';
import { cloneCommand, updateCommand, withCredentials } from './git.js';
import type { Measures } from './store.js';
import type { Variables } from './variables.js';

const BEGIN = shellCommand('prebuilds/begin.sh');
const STOP_PROCESSES = shellCommand('prebuilds/stop-processes.sh');
const INSPECT = shellCommand('prebuilds/inspect.sh');
const [, , SET_UP_SCRIPT = ''] = shellCommand('prebuilds/set-up.sh');
/** Warp's CLI runs set-up commands in bash. */
const IN_BASH =
  'command -v bash >/dev/null && exec bash --norc +m +H -ic "$0" sh "$@" 2>/dev/null; exec sh -c "$0" sh "$@"';
const SET_UP = ['/bin/sh', '-c', IN_BASH, SET_UP_SCRIPT];
const PATHS_SHOWN = 3;

export interface BuildPlan {
  engine: Engine;
  facts: EngineFacts;
  settings: Pick<Settings, 'image_entrypoint'>;
  /** A sandbox of `image` in which no agent has run. */
  sandbox: string;
  image: Image;
  prebuild: Prebuild;
  variables: Variables;
  log: BuildLog;
}

/** The commands of one build. Any step that fails throws an error that names the cause. */
export class BuildSteps {
  readonly #deadline: number;
  /** False on an engine whose sandboxes share the machine's files and processes. */
  readonly #isContainer: boolean;
  /** It wraps the clone and the set-up as it will wrap the agent, and may change the user. */
  readonly #entrypoint: string[];

  constructor(private readonly plan: BuildPlan) {
    this.#deadline = steadyNow() + plan.prebuild.timeout;
    this.#isContainer = !plan.facts.cli;
    this.#entrypoint = plan.settings.image_entrypoint ? plan.image.entrypoint : [];
  }

  /** `given` has the plan's variables, and any that the sandbox needs to reach the network. */
  async run(given: ReadonlyMap<string, string>): Promise<Measures> {
    const { log, prebuild } = this.plan;
    const env = withCredentials(prebuild, given);
    await this.#step('The image cannot be prebuilt', { argv: BEGIN });
    const startedAt = steadyNow();
    for (const url of prebuild.repos) {
      log.say(`Cloning ${url}`);
      await this.#step(`Cannot clone ${url}`, { argv: [...this.#entrypoint, ...cloneCommand(url, prebuild)], env });
    }
    const cloneMs = steadyNow() - startedAt;

    log.say('Setting up');
    const setUpMs = await this.#setUp(env, 'A set-up command failed');
    // A command that works only once would fail every run, because Warp's CLI sets up again in each.
    log.say("Setting up again, as Warp's CLI will in each run");
    const repeatMs = await this.#setUp(
      env,
      'A set-up command failed when it was run again, as it would be in each run',
    );

    log.say('Looking for secrets in the files that were written');
    return { bytes: await this.#inspect(), firstMs: Math.round(cloneMs + setUpMs), repeatMs: Math.round(repeatMs) };
  }

  /** Runs the set-up commands, and then leaves the sandbox as a run will find it. Resolves to the commands' time. */
  async #setUp(env: Map<string, string>, failure: string): Promise<number> {
    const { prebuild } = this.plan;
    const startedAt = steadyNow();
    await this.#step(failure, { argv: [...this.#entrypoint, ...SET_UP, ...prebuild.setup], env });
    const took = steadyNow() - startedAt;
    if (this.#isContainer) await this.#step('The set-up left processes running', { argv: STOP_PROCESSES });
    for (const url of prebuild.repos) await this.#step(`Cannot update ${url}`, updateCommand(url, env));
    return took;
  }

  /** Resolves to the size of what the build wrote, if a run may have all of it. */
  async #inspect(): Promise<number> {
    const { prebuild, variables } = this.plan;
    const forbidden = variables.forbiddenText();
    const chunks: Buffer[] = [];
    await this.#step('Cannot read what the build wrote', {
      argv: [...INSPECT, 'sh', this.#isContainer ? 'everywhere' : 'workspace'],
      env: new Map([['OZ_FORBIDDEN_TEXT', [...forbidden.values()].flat().join('\n')]]),
      onOutput: (bytes) => chunks.push(bytes),
    });
    const lines = Buffer.concat(chunks).toString().split('\n');
    const found = (kind: string): string[] =>
      lines.filter((line) => line.startsWith(`${kind} `)).map((line) => line.slice(kind.length + 1));

    const leaks = found('secret').slice(0, PATHS_SHOWN);
    if (leaks.length > 0) {
      throw new Error(
        `The set-up left a secret (${[...forbidden.keys()].join(' or ')}) in ${leaks.join(', ')}, where every run could read it. ` +
          'Have the file refer to the variable, remove the file in the last command, or give the variable secret: false.',
      );
    }
    const listed = prebuild.repos.map(folderOf);
    const unlisted = found('repository').find((folder) => !listed.includes(folder));
    if (unlisted)
      throw new Error(`The set-up made the repository ${unlisted}, which would never be updated. List it in repos.`);
    return Number(found('bytes').at(-1));
  }

  async #step(failure: string, command: Pick<Invocation, 'argv'> & Partial<Invocation>): Promise<void> {
    const { engine, log, prebuild, sandbox } = this.plan;
    const timeout = this.#deadline - steadyNow();
    const status = await runCommand(engine, sandbox, { timeout, onOutput: log.write, ...command });
    log.flush();
    if (status === 'timeout')
      throw new Error(`The build took longer than its timeout of ${duration(prebuild.timeout)}.`);
    if (status !== 0) throw new Error(`${failure} (exit code ${status}). The log ends: ${log.lastLine()}`);
  }
}

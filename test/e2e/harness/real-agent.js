import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { librariesOf } from '#src/demo/task-image.js';
import { eventually } from '../../support/eventually.js';
import { CONTRACT, HookedAgent } from '../../support/hooked-agent.js';
import { which } from '../../support/host-machine.js';
import { image } from '../../support/images.js';
import { DIALECTS } from './dialects.js';
import { StandInModel } from './stand-in-model.js';

const MODULES = join(process.env.CLIENTS, 'node_modules');
/** The clients are too large to copy into an image for each run of the tests. */
export const CLIENTS_MOUNT = `${MODULES}:/opt/clients:ro`;
/** What a step gives when the client ended its turn, and asked the model for nothing more. */
export const STOPPED = 'The client has exited 0.';

const GIT_HELPERS = execFileSync('git', ['--exec-path'], { encoding: 'utf8' }).trim();
const PROGRAMS = ['/bin/bash', '/usr/bin/script', which('git'), join(GIT_HELPERS, 'git-remote-http')];
const beside = (name) => readFileSync(new URL(name, import.meta.url), 'utf8');

/** Busybox, with this machine's bash, git, script(1) and C library. Claude Code will not skip its permission prompts as root. */
export function taskImage(name = 'clients', more = {}) {
  const paths = [...PROGRAMS, ...librariesOf([...PROGRAMS, join(MODULES, DIALECTS.claude.program)])];
  const files = {
    ...Object.fromEntries(paths.map((path) => [path.slice(1), readFileSync(path)])),
    'opt/client.sh': beside('client.sh'),
    'opt/tracker.sh': beside('tracker.sh'),
    ...more,
  };
  return image(name, { files, changes: ['USER agent'] });
}

/** A real client in a run's sandbox. The test plays its model, and each step gives what the model is told next. */
export class RealAgent extends HookedAgent {
  #turns = 0;

  static async start(t, h, { kind, image, contract = CONTRACT, terminal, env, environment }) {
    const dialect = DIALECTS[kind];
    const model = await new StandInModel(dialect).listen(process.env.HOST_IP);
    const client = { HARNESS: kind, ON_TERMINAL: terminal ? 'yes' : '', CLIENT: `/opt/clients/${dialect.program}` };
    const options = { kind, image, contract, environment, script: beside('agent.sh') };
    const variables = { ...client, MODEL_URL: model.url, MODEL_KEY: 'dummy-key', ...env };
    const started = await HookedAgent.start(h, { ...options, env: variables });
    const agent = Object.assign(new RealAgent(), started, { model, dialect });
    t.teardown(async () => {
      if (!t.passing()) console.error(await h.logs(agent.id));
      await h.cancel(agent.id, { force: true });
      model.close();
    });
    agent.opening = await agent.#next();
    return agent;
  }

  #next() {
    return eventually(
      'the client asks the model or exits',
      () => {
        const ended = this.h.warp.received('signal', this.id)[this.#turns];
        if (!ended) return this.model.waiting?.heard;
        this.#turns++;
        return `The client has ${ended.body.replace('exit', 'exited')}.`;
      },
      180_000,
    );
  }

  /** Takes one of the dialect's steps. */
  step(name, ...args) {
    this.model.answer(this.dialect[name](...args));
    return this.#next();
  }

  bash(command) {
    return this.step('shell', command);
  }

  stop() {
    return this.step('say', 'All done.');
  }

  /** Resumes the client's session with a new prompt. */
  async followUp(prompt) {
    await this.sh('cat 1<>/tmp/keyboard', `${prompt}\n`);
    return this.#next();
  }

  /** Pastes a line at the client's terminal, and presses Enter. */
  async type(line) {
    await this.sh('cat 1<>/tmp/keyboard', `\x1b[200~${line}\x1b[201~`);
    await this.sh('cat 1<>/tmp/keyboard', '\r');
    return this.#next();
  }

  async exit() {
    await this.sh('echo 1<>/tmp/keyboard');
    return this.h.finished(this.id);
  }
}

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';

export { finishTask } from '#src/demo/conversation.js';

export const CONTRACT = {
  title: 'Fix and prove',
  objective: 'The bug is fixed',
  criteria: [{ id: 'green', description: 'Tests pass', check: 'unit' }],
  verifier: { checks: [{ id: 'unit', command: 'test -f fixed || { echo "1 failed, with $WARP_API_KEY"; exit 1; }' }] },
};

/** Plays a harness from outside: fires the real hook in a run's sandbox, with the events that Claude Code sends. */
export class HookedAgent {
  /** The options are those of `Harness.payload`, with the run's `contract` and the `kind` of hook to fire. */
  static async start(h, { contract = CONTRACT, kind = 'claude', ...options } = {}) {
    const payload = h.payload({
      script: 'env >/tmp/env; until [ -e /tmp/exit ]; do sleep 0.05; done',
      ...options,
      extra: { contract },
    });
    if (kind !== 'warp') payload.base_args.push('--harness', kind);
    const id = await h.send(payload);
    const { sandbox } = await h.inState(id, 'running');
    return Object.assign(new HookedAgent(), { h, id, kind, sandbox, env: { ...payload.env, OZ_RUN_ID: id } });
  }

  /** Runs a command in the sandbox with no hook. Gives `{ status, stdout, stderr }`. */
  async sh(command, input = '') {
    const env = { ...this.env, OZ_CLI: '/agent/opt/warpdotdev/oz-stable/oz', HOME: '/tmp' };
    const variables = Object.entries(env).flatMap(([name, value]) => ['-e', `${name}=${value}`]);
    const child = spawn('docker', ['exec', '-i', ...variables, this.sandbox, 'sh', '-c', command]);
    child.stdin.on('error', () => undefined).end(input);
    const [stdout, stderr, [status]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    return { status, stdout, stderr };
  }

  hook(hook_event_name, fields) {
    const mode = /^(pretooluse|before|stop)/i.test(hook_event_name) ? 'decide' : 'inform';
    return this.sh(
      `/opt/oz-runtime/hook ${this.kind} ${mode}`,
      JSON.stringify({ hook_event_name, cwd: '/workspace', ...fields }),
    );
  }

  /** A shell tool call with its hooks. Gives the command's result, or `{ refused }` with the hook's reason. */
  async bash(command) {
    const call = { tool_name: 'Bash', tool_input: { command } };
    const before = await this.hook('PreToolUse', call);
    if (before.status !== 0) return { refused: before.stderr };
    const result = await this.sh(command);
    const claudes = result.status === 0 ? { ...result, interrupted: false } : `Error: Exit code ${result.status}`;
    await this.hook('PostToolUse', {
      ...call,
      tool_response: this.kind === 'codex' ? result.stdout + result.stderr : claudes,
    });
    return result;
  }

  /** Tries to end the turn. Gives the reason if that is refused. */
  async stop() {
    const { status, stderr } = await this.hook('Stop');
    return status === 0 ? undefined : stderr;
  }

  /** Lets the agent exit 0, and gives the finished run. */
  async exit() {
    await this.sh('touch /tmp/exit');
    return this.h.finished(this.id);
  }

  standing() {
    return this.h.get(`/v1/runs/${this.id}/contract`);
  }

  async history() {
    return (await this.h.get(`/v1/runs/${this.id}/verifications`)).verifications;
  }

  /** What Warp was told by finish-task. */
  get told() {
    return this.h.warp.received('finish-task', this.id).map(({ body }) => JSON.parse(body));
  }
}

/** A contract with only checks, each given as its command or its fields, and no handoff. */
export function checking(...checks) {
  const withId = (check, index) => ({
    id: `check-${index + 1}`,
    ...(typeof check === 'string' ? { command: check } : check),
  });
  return { title: 'Checks', objective: 'They pass', require_handoff: false, verifier: { checks: checks.map(withId) } };
}

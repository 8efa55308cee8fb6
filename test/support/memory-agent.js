import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { CONTRACT, HookedAgent } from './hooked-agent.js';
import { STAND_IN } from './host-machine.js';
import { AWAIT_ORDER } from './in-process-server.js';

/** The memory engine adds no files to a sandbox, so the real hook is run from a copy that finds its deadline here. */
function hookIn(folder) {
  const [hook, deadline] = [join(folder, 'hook'), join(folder, 'deadline')];
  if (existsSync(hook)) return hook;
  const shipped = readFileSync(new URL('../../docker/gate/hook', import.meta.url), 'utf8');
  writeFileSync(hook, shipped.replace('/opt/oz-runtime/deadline', deadline), { mode: 0o755 });
  writeFileSync(deadline, '60\n');
  return hook;
}

/** A HookedAgent in a sandbox of an InProcessServer. */
export class MemoryAgent extends HookedAgent {
  static async start(h, { contract = CONTRACT } = {}) {
    const payload = h.payload({ script: AWAIT_ORDER, harness: 'codex', contract });
    const id = await h.send(payload);
    const env = { ...payload.env, OZ_RUN_ID: id, OZ_CLI: STAND_IN };
    return Object.assign(new MemoryAgent(), { h, id, kind: 'codex', sandbox: await h.sandboxOf(id), env });
  }

  sh(command, input) {
    const exports = Object.entries(this.env).map(([name, value]) => `export ${name}='${value}'`);
    const script = [...exports, command.replace('/opt/oz-runtime/hook', hookIn(this.h.folder))].join('\n');
    return this.h.sh(this.sandbox, script, input);
  }

  async exit() {
    await this.h.tell(this.sandbox, 'exit 0');
    return this.h.finished(this.id);
  }
}

import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

export const MAIN = fileURLToPath(new URL('../cli/main.js', import.meta.url));

export interface ServerProcess {
  url: string;
  instance: string;
  child: ChildProcess;
  /** Every line that it has logged. */
  lines: string[];
  /** Resolves to its exit status, or null after a signal. */
  exited: Promise<number | null>;
}

/** Runs `oz-runtime serve` on a free port with only these settings, and resolves once it is listening. */
export async function spawnServer(settings: NodeJS.ProcessEnv, args: string[] = []): Promise<ServerProcess> {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('OZ_RUNTIME_'));
  const env = { ...Object.fromEntries(inherited), OZ_RUNTIME_LISTEN: '127.0.0.1:0', ...settings };
  const child = spawn(process.execPath, [MAIN, 'serve', ...args], { env, stdio: ['ignore', 'pipe', 'pipe'] });
  const exited = once(child, 'close').then(([status]) => status as number | null);
  const lines: string[] = [];
  const serving = new Promise<{ url: string; instance: string }>((resolve) => {
    for (const input of [child.stdout, child.stderr]) {
      createInterface({ input }).on('line', (line) => {
        lines.push(line);
        if (line.endsWith('"msg":"serving"}')) resolve(JSON.parse(line) as { url: string; instance: string });
      });
    }
  });
  const started = await Promise.race([serving, exited]);
  if (typeof started !== 'object' || !started) throw new Error(`The server did not start:\n${lines.join('\n')}`);
  return { url: started.url, instance: started.instance, child, lines, exited };
}

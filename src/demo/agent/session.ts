// Takes the stand-in agent's turns inside a sandbox, as Warp's CLI and a harness do together. It fetches each step
// from the stand-in Warp and sends back the result. This folder is copied into the sidecar, so it imports only Node.
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { ClaudeHooks } from './claude-hooks.js';
import { quoted, runShell } from './shell.js';
import type { Step, StepResult, StopStep } from './steps.js';
import { WarpHooks } from './warp-hooks.js';

const MAX_OUTPUT_LENGTH = 16_000;
const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600 };

const [harness, idleWindow = '', skipsFirstTurn] = process.argv.slice(2);
const isBuiltIn = harness === 'oz';
const hooks = isBuiltIn ? new WarpHooks() : new ClaudeHooks();
const idleSeconds = [...idleWindow.matchAll(/(\d+)([smh])/g)].reduce(
  (sum, [, count, unit = '']) => sum + Number(count) * (UNIT_SECONDS[unit] ?? 0),
  0,
);
let idleTimer: NodeJS.Timeout | undefined;
let continuations = 0;

async function callWarp(kind: 'status' | 'step' | 'result', body: object = {}): Promise<string> {
  return (await promisify(execFile)(process.env.OZ_CLI ?? '', ['stand-in', kind, JSON.stringify(body)])).stdout;
}

/** Only a new prompt cancels this timer. When it fires the CLI quits, even if the harness is at work. */
function startIdling(quit: () => unknown = () => process.exit(0)): void {
  clearTimeout(idleTimer);
  idleTimer = setTimeout(quit, idleSeconds * 1000);
}

async function prompt(text: string): Promise<StepResult> {
  clearTimeout(idleTimer);
  continuations = 0;
  await hooks.prompt(text);
  await callWarp('status', { state: 'INPROGRESS' });
  return { output: text };
}

async function shell(command: string): Promise<StepResult> {
  console.log(`\n\x1b[1m$ ${command}\x1b[0m`);
  const refusal = await hooks.beforeShell(command);
  if (refusal !== undefined) return { command, output: refusal, refused: true };
  // Warp's CLI raises the OOM score of its shells, so that the kernel kills them first.
  const raiseOomScore = '{ echo 500 >/proc/self/oom_score_adj; } 2>/dev/null';
  const { status, stdout } = await runShell(`${raiseOomScore}; exec bash -c ${quoted(command)} 2>&1`);
  const result = { command, output: stdout.slice(-MAX_OUTPUT_LENGTH), status: status ?? 137 };
  await hooks.afterShell(command, result);
  return result;
}

async function stop(step: StopStep): Promise<StepResult> {
  const reportEnd = async (): Promise<void> => {
    await callWarp('status', { state: 'SUCCEEDED', message: step.summary });
    startIdling();
  };
  // Warp's plugin for a third-party harness reports the first stop of a turn, even if another hook refuses it.
  if (!isBuiltIn && continuations === 0) await reportEnd();
  const refusal = await hooks.stop(step, continuations);
  if (refusal !== undefined) {
    continuations++;
    return { output: refusal, refused: true };
  }
  if (isBuiltIn) await reportEnd();
  return { output: '' };
}

async function interrupt(): Promise<StepResult> {
  await hooks.interrupt();
  // Once its plugin has reported a stop, the CLI treats a third-party harness as finished, and sees no interruption.
  if (!isBuiltIn && continuations > 0) return { output: '' };
  await callWarp('status', { state: 'CANCELLED', message: 'Cancelled by user' });
  // The built-in agent ends an interrupted conversation with an error.
  const quitWithError = (): Promise<unknown> =>
    callWarp('status', { state: 'CANCELLED', message: 'Task cancelled.' }).finally(() => process.exit(1));
  startIdling(isBuiltIn ? quitWithError : undefined);
  return { output: '' };
}

async function take(step: Step): Promise<StepResult> {
  switch (step.is) {
    case 'prompt':
      return prompt(step.text);
    case 'shell':
      return shell(step.command);
    case 'tool': {
      const refusal = await hooks.beforeTool(step.name, step.input);
      return { output: refusal ?? '', refused: refusal !== undefined };
    }
    case 'stop':
      return stop(step);
    case 'interrupt':
      return interrupt();
  }
}

const context = await hooks.sessionStart();
if (skipsFirstTurn) startIdling();
else await prompt('');
await callWarp('result', { output: context });
for (;;) {
  const result = await take(JSON.parse(await callWarp('step')) as Step);
  if (result.output) console.log(result.output.trimEnd());
  await callWarp('result', result);
}

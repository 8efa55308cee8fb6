import { Command, InvalidArgumentError } from 'commander';
import { LONGEST_TIMER_MS } from '../../async/timers.js';
import { parseDuration } from '../../config/quantities.js';
import { VERSION } from '../../config/version.js';
import { EXIT } from '../exit.js';

const FOOTER = `
Commands find the server through OZ_RUNTIME_URL and OZ_RUNTIME_TOKEN, or else
through the data folder on this machine. RUN is a run's id, or the start of it.

Exit status: 0 done, 1 failed, 2 bad usage, 3 no server, 4 no such run,
5 token refused.`;

export const program = new Command('oz-runtime')
  .description("Runs Warp's Oz agents on your own machines.")
  .version(VERSION)
  .enablePositionalOptions()
  .commandsGroup('Help:')
  .helpCommand('help [command]', "show a command's options and examples")
  .configureHelp({ subcommandTerm: (sub) => `${sub.name()} ${sub.usage().replace('[options]', '').trim()}`.trim() })
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : EXIT.usage))
  .addHelpText('after', FOOTER);

// EPIPE means that a reader such as `head` has exited. Streaming commands then exit, and the rest finish their work.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  if (['logs', 'exec'].includes(program.args[0] ?? '')) process.exit();
});

interface Definition {
  /** Imports the command's code. It is called only when the command runs, which keeps start-up fast. */
  load: () => Promise<(...args: never[]) => Promise<unknown>>;
  notes?: string;
  examples: string[];
}

export function command(usage: string, summary: string, { load, notes, examples }: Definition): Command {
  const exampleLines = examples.map((example) => `  oz-runtime ${example}`).join('\n');
  return program
    .command(usage)
    .description(summary)
    .addHelpText('after', `${notes ? `\n${notes}\n` : ''}\nExamples:\n${exampleLines}`)
    .action(async (...args: unknown[]) => {
      const run = await load();
      await run(...(args as never[]));
    });
}

export function wholeNumber(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  };
}

export function timeLimit(text: string): number {
  const limit = parseDuration(text);
  if (limit !== undefined && limit <= LONGEST_TIMER_MS) return limit;
  throw new InvalidArgumentError('It must be a duration with units, such as 30s or 1h30m, of at most 24d.');
}

export const EXECUTION_OPTION = [
  '--execution <id>',
  'an earlier execution of the run, in place of the latest',
] as const;

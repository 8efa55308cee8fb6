import { Command, InvalidArgumentError } from 'commander';
import { parseDuration } from '../config/quantities.js';
import { VERSION } from '../config/version.js';
import { EXIT } from './exit.js';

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

// A reader such as `head` has had all that it wants. Commands that stream end there, and the rest finish their work.
process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  if (error.code !== 'EPIPE') throw error;
  if (['logs', 'exec'].includes(program.args[0] ?? '')) process.exit();
});

/** Registers a command. Its code is loaded when it runs, so that no command pays for another's. */
export function command(
  usage: string,
  summary: string,
  load: () => Promise<(...args: never[]) => Promise<unknown>>,
  help: { examples: string[]; notes?: string },
): Command {
  const examples = help.examples.map((example) => `  oz-runtime ${example}`).join('\n');
  return program
    .command(usage)
    .description(summary)
    .addHelpText('after', `${help.notes ? `\n${help.notes}\n` : ''}\nExamples:\n${examples}`)
    .action(async (...args: unknown[]) => void (await (await load())(...(args as never[]))));
}

export function count(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`It must be a whole number, ${least} or more.`);
  };
}

/** Node's timers hold a little under 25 days. */
export function timeLimit(text: string): number {
  const limit = parseDuration(text);
  if (limit !== undefined && limit < 2 ** 31) return limit;
  throw new InvalidArgumentError('It must be a duration with units, such as 30s or 1h30m, of at most 24d.');
}

export const JSON_FLAG = ['--json', 'print JSON, for scripts'] as const;
export const EXECUTION = ['--execution <id>', 'an earlier execution of the run, in place of the latest'] as const;

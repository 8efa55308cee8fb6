import { command, EXECUTION_OPTION, program, wholeNumber } from './program.js';

program.commandsGroup('Contracts:');

command('contract <run>', "show a run's contract, verdict and handoff", {
  load: async () => (await import('../commands/contract.js')).contract,
  examples: ['contract 3f2a', 'contract 3f2a --json'],
}).option(...EXECUTION_OPTION);

command('history <run>', "show its verifications, with each check's output", {
  load: async () => (await import('../commands/verifications.js')).history,
  notes: 'It covers all executions of the run, oldest first.',
  examples: ['history 3f2a', 'history 3f2a --entry 12'],
})
  .option('--entry <id>', 'only this entry, with all of its output', wholeNumber(1))
  .option('-n, --tail <lines>', "how much of each check's output to show (default: 10)", wholeNumber(0))
  .option('--execution <id>', 'only this execution');

command('diff <run>', 'print its changes as a patch', {
  load: async () => (await import('../commands/diff.js')).diff,
  notes:
    'It covers committed, uncommitted and new files. A pipe gets the exact bytes, and\na terminal gets hidden characters spelt out. Secrets are masked.',
  examples: ['diff 3f2a --stat', 'diff 3f2a | git apply', 'diff 3f2a --repository shop > shop.patch'],
})
  .option('--repository <path>', "only this repository's changes")
  .option('--stat', 'list the files with their counts, and what is left out')
  .option(...EXECUTION_OPTION);

command('documents <run> [key]', "list a run's documents, or print one", {
  load: async () => (await import('../commands/documents.js')).documents,
  examples: ['documents 3f2a', 'documents 3f2a findings --revision 1 --raw > findings.md'],
})
  .option('--revision <number>', 'an earlier revision, in place of the current one', wholeNumber(1))
  .option('--raw', 'keep control characters');

command('verify <run>', "run a contract's checks again", {
  load: async () => (await import('../commands/verifications.js')).verify,
  notes:
    'It exits 0 if the result is a pass, and 1 if not. --regrade runs nothing: it\nadds a diagnostic to the history, and changes no verdict.',
  examples: ['verify 3f2a', 'verify 3f2a --regrade', 'verify 3f2a --regrade 12 --contract strict@2'],
})
  .option('--regrade [entry]', "grade an entry's evidence again; by default, the latest", wholeNumber(1))
  .option('--contract <preset>', 'with --regrade: grade under this contract')
  .option(...EXECUTION_OPTION);

command('waive <run>', 'let a blocked run through', {
  load: async () => (await import('../commands/verifications.js')).waive,
  notes:
    "The waiver records the reason, the token's name and the time. It holds for the\nwork that was blocked, and not for later changes. If the run has exited, its\nworkspace is removed. Its diff and a last checkpoint stay.",
  examples: [
    'waive 3f2a --reason "The failing test is wrong"',
    'waive 3f2a --verification 12 --reason "Only lint fails"',
  ],
})
  .requiredOption('--reason <text>', 'why the work is accepted as it is')
  .option('--verification <id>', 'refuse unless this is still the verification that blocks', wholeNumber(1))
  .option(...EXECUTION_OPTION);

command('telemetry [run]', 'count passes, failures, waivers and blocks', {
  load: async () => (await import('../commands/telemetry.js')).telemetry,
  examples: ['telemetry', 'telemetry --days 30 --json', 'telemetry 3f2a'],
})
  .option('--days <count>', 'how many days to cover', wholeNumber(1), 7)
  .option('-n, --limit <count>', 'how many runs to list', wholeNumber(1), 10);

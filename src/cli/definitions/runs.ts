import { Option } from 'commander';
import { command, EXECUTION_OPTION, program, timeLimit, wholeNumber } from './program.js';

program.commandsGroup('Runs:');

command('runs [search]', 'list runs, newest first', {
  load: async () => (await import('../commands/runs.js')).runs,
  notes: 'A search matches the start of an id, or any part of a title.',
  examples: ['runs --state running', 'runs --outcome failed --since 2h', 'runs "flaky test" --json'],
})
  .option('--state <state>', 'queued, starting, running, reporting or finished')
  .option('--outcome <outcome>', 'completed, failed, cancelled or timed_out')
  .option('--verdict <verdict>', 'pending, passed, blocked or waived')
  .option('--worker <id>', 'dispatched by this worker')
  .option('--owner <owner>', 'such as team:7')
  .option('--since <when>', 'a duration such as 2h, or an RFC 3339 time')
  .option('-n, --limit <count>', 'how many to list', wholeNumber(1), 20)
  .option('--cursor <cursor>', 'go on from an earlier list')
  .addOption(new Option('-q, --quiet', 'print only ids').conflicts('json'));

command('show <run>', 'say what happened to a run', {
  load: async () => (await import('../commands/show.js')).show,
  examples: ['show 3f2a', 'show 3f2a --json'],
})
  .option('-n, --tail <lines>', 'how much of the log to show', wholeNumber(0), 8)
  .option('--prompt', 'print its prompt instead')
  .option(...EXECUTION_OPTION);

command('logs <run>', "print a run's output", {
  load: async () => (await import('../commands/logs.js')).logs,
  notes: 'Colours are kept on a terminal. All other control characters are removed.',
  examples: ['logs -f 3f2a', 'logs 3f2a --raw > run.log'],
})
  .option('-f, --follow', 'go on until it is finished, through restarts of the server')
  .option('-n, --tail <lines>', 'start this many lines from the end', wholeNumber(0))
  .option('--raw', 'keep control characters')
  .option(...EXECUTION_OPTION);

command('wait <run>', 'wait until a run is finished', {
  load: async () => (await import('../commands/wait.js')).wait,
  notes:
    'Under a contract it exits 0 only for the verdict passed or waived, and with none\nonly if the run completed. Otherwise it exits 1, or 124 if the time ran out.',
  examples: ['wait 3f2a --timeout 30m && echo done'],
})
  .option('--timeout <duration>', 'give up after this long', timeLimit)
  .option(...EXECUTION_OPTION);

command('cancel [run]', "stop a run; with no run, the worker's cancel_command", {
  load: async () => (await import('../commands/cancel.js')).cancel,
  notes:
    'With no run, it posts OZ_RUN_ID and OZ_EXECUTION_ID to OZ_CANCEL_URL, retries\nfor 9s, and exits as `dispatch` does.',
  examples: ['cancel 3f2a', 'cancel 3f2a --force --wait'],
})
  .option('--force', 'kill at once, with no time for a snapshot')
  .option('--wait', 'return when it is finished')
  .option(...EXECUTION_OPTION);

command('exec <run> [command...]', "open a shell in a run's sandbox", {
  load: async () => (await import('../commands/exec.js')).exec,
  notes:
    "Run it on the server's host. It exits as the command does, or 125 if it cannot\nget in. Options go before the run.",
  examples: ['exec 3f2a', 'exec 3f2a ps -ef'],
})
  .option('-T, --no-tty', 'give the command no terminal')
  .passThroughOptions();

command('dispatch', "hand a run over: the worker's dispatch_command", {
  load: async () => (await import('../commands/worker-calls.js')).dispatch,
  notes: `It posts standard input to OZ_DISPATCH_URL, with OZ_DISPATCH_AUTH_HEADER as the
Authorization header, and retries for 55s or OZ_DISPATCH_TIMEOUT_SECS. It exits
0 if the run was accepted, 1 if not, and 2 if the URL is not set.`,
  examples: ['dispatch < payload.json'],
});

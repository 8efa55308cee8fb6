import { Option } from 'commander';
import { command, count, EXECUTION, JSON_FLAG, program, timeLimit } from './registry.js';

program.commandsGroup('The server:');

command('serve', 'run the server', async () => (await import('../server/serve.js')).serve, {
  notes: 'Settings come from OZ_RUNTIME_* variables, and from the YAML file that\nOZ_RUNTIME_CONFIG names.',
  examples: ['serve'],
}).option('--forget-secrets', 'start although the sealing key is lost, giving up on unfinished runs');

command('demo', 'run stand-in agents from dispatch to report', async () => (await import('./commands/demo.js')).demo, {
  examples: ['demo', 'demo --keep'],
}).option('--keep', 'stay up afterwards, and print the URL and token');

command('doctor', 'check this machine, and name each fix', async () => (await import('./doctor/doctor.js')).doctor, {
  notes:
    "Run it on the server's host, with the server's settings. It exits 1 if a check\nfails, and 0 if there are only warnings.",
  examples: ['doctor', 'doctor --pull ubuntu:22.04'],
})
  .option('--image <image>', 'use this cached image for the trial sandbox')
  .addOption(new Option('--pull <image>', 'pull this image, and use it for the trial sandbox').conflicts('image'))
  .option(...JSON_FLAG);

command('init', "print the configuration for Warp's worker", async () => (await import('./commands/init.js')).init, {
  notes: 'No token is printed: the worker inherits OZ_DISPATCH_AUTH_HEADER.',
  examples: [
    'init > worker.yaml',
    'init --url https://oz.internal:8080 --worker-id ci',
    'init --require-handoff --out /etc/oz-runtime',
    'init --from old-worker.yaml --out /etc/oz-runtime',
  ],
})
  .option('--url <url>', 'the server, as the worker reaches it')
  .option('--worker-id <id>', 'the name that runs are routed to')
  .option('--from <file>', "also turn a worker's file into the runtime's settings")
  .option('--require-handoff', 'also give the runtime a default_contract that asks only for a handoff')
  .option('--out <folder>', 'write worker.yaml and settings.yaml there, and print neither')
  .option(...JSON_FLAG);

command('drain', 'stop launching, for maintenance', async () => (await import('./commands/drain.js')).drain, {
  notes: 'Running agents go on, and dispatches queue. A drain outlasts a restart.',
  examples: ['drain --wait', 'drain --undo'],
})
  .option('--wait', 'return when no agent is running or still to be reported')
  .addOption(new Option('--undo', 'launch again').conflicts('wait'))
  .option(...JSON_FLAG);

command(
  'backup <path>',
  'copy the database, also while serving',
  async () => (await import('./commands/backup.js')).backup,
  {
    notes: 'The path is a new file, or a folder to put a dated one in. The sealing key is\nnot copied.',
    examples: ['backup /var/backups/', 'backup before-upgrade.db'],
  },
).option(...JSON_FLAG);

program.commandsGroup('Runs:');

command('runs [search]', 'list runs, newest first', async () => (await import('./commands/runs.js')).runs, {
  notes: 'A search matches the start of an id, or any part of a title.',
  examples: ['runs --state running', 'runs --outcome failed --since 2h', 'runs "flaky test" --json'],
})
  .option('--state <state>', 'queued, starting, running, reporting or finished')
  .option('--outcome <outcome>', 'completed, failed, cancelled or timed_out')
  .option('--verdict <verdict>', 'pending, passed, blocked or waived')
  .option('--worker <id>', 'dispatched by this worker')
  .option('--owner <owner>', 'such as team:7')
  .option('--since <when>', 'a duration such as 2h, or an RFC 3339 time')
  .option('-n, --limit <count>', 'how many to list', count(1), 20)
  .option('--cursor <cursor>', 'go on from an earlier list')
  .addOption(new Option('-q, --quiet', 'print only ids').conflicts('json'))
  .option(...JSON_FLAG);

command('show <run>', 'say what happened to a run', async () => (await import('./commands/show.js')).show, {
  examples: ['show 3f2a', 'show 3f2a --json'],
})
  .option('-n, --tail <lines>', 'how much of the log to show', count(0), 8)
  .option('--prompt', 'print its prompt instead')
  .option(...EXECUTION)
  .option(...JSON_FLAG);

command('logs <run>', "print a run's output", async () => (await import('./commands/logs.js')).logs, {
  notes: 'Colours are kept on a terminal. All other control characters are removed.',
  examples: ['logs -f 3f2a', 'logs 3f2a --raw > run.log'],
})
  .option('-f, --follow', 'go on until it is finished, through restarts of the server')
  .option('-n, --tail <lines>', 'start this many lines from the end', count(0))
  .option('--raw', 'keep control characters')
  .option(...EXECUTION);

command('wait <run>', 'wait until a run is finished', async () => (await import('./commands/wait.js')).wait, {
  notes:
    'Under a contract it exits 0 only for the verdict passed or waived, and with none\nonly if the run completed. Otherwise it exits 1, or 124 if the time ran out.',
  examples: ['wait 3f2a --timeout 30m && echo done'],
})
  .option('--timeout <duration>', 'give up after this long', timeLimit)
  .option(...EXECUTION)
  .option(...JSON_FLAG);

command(
  'cancel [run]',
  "stop a run; with no run, the worker's cancel_command",
  async () => (await import('./commands/cancel.js')).cancel,
  {
    notes:
      'With no run, it posts OZ_RUN_ID and OZ_EXECUTION_ID to OZ_CANCEL_URL, retries\nfor 9s, and exits as `dispatch` does.',
    examples: ['cancel 3f2a', 'cancel 3f2a --force --wait'],
  },
)
  .option('--force', 'kill at once, with no time for a snapshot')
  .option('--wait', 'return when it is finished')
  .option(...EXECUTION)
  .option(...JSON_FLAG);

command(
  'exec <run> [command...]',
  "open a shell in a run's sandbox",
  async () => (await import('./commands/exec.js')).exec,
  {
    notes:
      "Run it on the server's host. It exits as the command does, or 125 if it cannot\nget in. Options go before the run.",
    examples: ['exec 3f2a', 'exec 3f2a ps -ef'],
  },
)
  .option('-T, --no-tty', 'give the command no terminal')
  .passThroughOptions();

command(
  'dispatch',
  "hand a run over: the worker's dispatch_command",
  async () => (await import('./commands/worker-calls.js')).dispatch,
  {
    notes: `It posts standard input to OZ_DISPATCH_URL, with OZ_DISPATCH_AUTH_HEADER as the
Authorization header, and retries for 55s or OZ_DISPATCH_TIMEOUT_SECS. It exits
0 if the run was accepted, 1 if not, and 2 if the URL is not set.`,
    examples: ['dispatch < payload.json'],
  },
);

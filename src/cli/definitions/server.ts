import { Option } from 'commander';
import { command, program } from './program.js';

program.commandsGroup('The server:');

command('serve', 'run the server', {
  load: async () => (await import('../../server/serve.js')).serve,
  notes: 'Settings come from OZ_RUNTIME_* variables, and from the YAML file that\nOZ_RUNTIME_CONFIG names.',
  examples: ['serve'],
})
  .option('--forget-secrets', 'start although the sealing key is lost, giving up on unfinished runs')
  .option('--skip-upgrade-copy', 'upgrade the database without keeping a copy to roll back to');

command('demo', 'run stand-in agents from dispatch to report', {
  load: async () => (await import('../commands/demo.js')).demo,
  examples: ['demo', 'demo --keep'],
}).option('--keep', 'stay up afterwards, and print the URL and token');

command('doctor', 'check this machine, and name each fix', {
  load: async () => (await import('../doctor/doctor.js')).doctor,
  notes:
    "Run it on the server's host, with the server's settings. It exits 1 if a check\nfails, and 0 if there are only warnings.",
  examples: ['doctor', 'doctor --pull ubuntu:22.04'],
})
  .option('--image <image>', 'use this cached image for the trial sandbox')
  .addOption(new Option('--pull <image>', 'pull this image, and use it for the trial sandbox').conflicts('image'))
  .option('--no-prebuilds', 'do not try to build each prebuild, which can take minutes');

command('init', "print the configuration for Warp's worker", {
  load: async () => (await import('../commands/init.js')).init,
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
  .option('--out <folder>', 'write worker.yaml and settings.yaml there, and print neither');

command('prebuilds [name]', 'list the prebuilds, or show one with its log', {
  load: async () => (await import('../commands/prebuilds.js')).prebuilds,
  notes: 'The list ends with the busiest environments that have no prebuild.',
  examples: ['prebuilds', 'prebuilds web', 'prebuilds web --rebuild --wait'],
})
  .option('--rebuild', 'build it again now')
  .option('--wait', 'return when it is no longer building, and exit 1 if that failed');

command('drain', 'stop launching, for maintenance', {
  load: async () => (await import('../commands/drain.js')).drain,
  notes: 'Running agents go on, and dispatches queue. A drain outlasts a restart.',
  examples: ['drain --wait', 'drain --undo'],
})
  .option('--wait', 'return when no agent is running or still to be reported')
  .addOption(new Option('--undo', 'launch again').conflicts('wait'));

command('backup <path>', 'copy the database, also while serving', {
  load: async () => (await import('../commands/backup.js')).backup,
  notes: 'The path is a new file, or a folder to put a dated one in. The sealing key is\nnot copied.',
  examples: ['backup /var/backups/', 'backup before-upgrade.db'],
});

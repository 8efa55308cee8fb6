import { command, count, EXECUTION, JSON_FLAG, program } from './registry.js';

program.commandsGroup('Checkpoints:');

command(
  'checkpoints <run>',
  "list a run's checkpoints, or show one",
  async () => (await import('./commands/checkpoints.js')).checkpoints,
  {
    examples: ['checkpoints 3f2a', 'checkpoints 3f2a 12'],
  },
)
  .argument('[id]', 'show what changed in this one, and what it leaves out', count(1))
  .option('--execution <id>', 'only this execution')
  .option(...JSON_FLAG);

command(
  'checkpoint <run>',
  "save a run's workspace as it is now",
  async () => (await import('./commands/checkpoints.js')).checkpoint,
  {
    examples: ['checkpoint 3f2a --reason "Before the follow-up"'],
  },
)
  .option('--reason <text>', 'a note to keep with it')
  .option(...EXECUTION)
  .option(...JSON_FLAG);

command(
  'restore <run>',
  'put the workspace back to a checkpoint',
  async () => (await import('./commands/restore.js')).restore,
  {
    notes: 'It takes a checkpoint first, so it can be undone. It exits 1 if a path could\nnot be changed.',
    examples: ['restore 3f2a 12'],
  },
)
  .argument('<id>', 'the checkpoint', count(1))
  .option(...JSON_FLAG);

command(
  'download <run>',
  'save a checkpoint as a tar file',
  async () => (await import('./commands/download.js')).download,
  {
    notes: "It needs an admin's token, since the files can hold the run's secrets.",
    examples: ['download 3f2a 12', 'download 3f2a 12 --out - | tar -xO src/main.c'],
  },
)
  .argument('<id>', 'the checkpoint', count(1))
  .option('-o, --out <file>', 'a new file, or - for standard output (default: checkpoint-ID.tar)')
  .option(...JSON_FLAG);

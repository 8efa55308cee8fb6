import { command, EXECUTION_OPTION, program, wholeNumber } from './program.js';

program.commandsGroup('Checkpoints:');

command('checkpoints <run>', "list a run's checkpoints, or show one", {
  load: async () => (await import('../commands/checkpoints.js')).checkpoints,
  examples: ['checkpoints 3f2a', 'checkpoints 3f2a 12'],
})
  .argument('[id]', 'show what changed in this one, and what it leaves out', wholeNumber(1))
  .option('--execution <id>', 'only this execution');

command('checkpoint <run>', "save a run's workspace as it is now", {
  load: async () => (await import('../commands/checkpoints.js')).checkpoint,
  examples: ['checkpoint 3f2a --reason "Before the follow-up"'],
})
  .option('--reason <text>', 'a note to keep with it')
  .option(...EXECUTION_OPTION);

command('restore <run>', 'put the workspace back to a checkpoint', {
  load: async () => (await import('../commands/checkpoints.js')).restore,
  notes: 'It takes a checkpoint first, so it can be undone. It exits 1 if a path could\nnot be changed.',
  examples: ['restore 3f2a 12'],
}).argument('<id>', 'the checkpoint', wholeNumber(1));

command('download <run>', 'save a checkpoint as a tar file', {
  load: async () => (await import('../commands/download.js')).download,
  notes: "It needs an admin's token, since the files can hold the run's secrets.",
  examples: ['download 3f2a 12', 'download 3f2a 12 --out - | tar -xO src/main.c'],
})
  .argument('<id>', 'the checkpoint', wholeNumber(1))
  .option('-o, --out <file>', 'a new file, or - for standard output (default: checkpoint-ID.tar)');

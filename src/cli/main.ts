#!/usr/bin/env node
// The worker runs `dispatch` for every task, so its two bare commands load nothing that they do not need.
// Every command, these two included, is registered in program.ts.
const bare = process.argv.length === 3 ? process.argv[2] : undefined;

try {
  if (bare === 'dispatch') await (await import('./commands/worker-calls.js')).dispatch();
  else if (bare === 'cancel') await (await import('./commands/worker-calls.js')).cancelForWorker({});
  else await (await import('./program.js')).program.parseAsync();
} catch (error) {
  const [{ exitCodeOf }, { plain }] = await Promise.all([import('./exit.js'), import('./render/text.js')]);
  console.error(`oz-runtime: ${plain((error as Error).message).trim()}`);
  process.exit(exitCodeOf(error));
}

export {};

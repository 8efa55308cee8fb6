#!/usr/bin/env node
// The worker runs `dispatch` and `cancel` with no arguments for every task, so those two skip the argument parser.
// So does a plain `serve`, which would keep the parser in memory. Every command, these included, is declared in definitions/.
const onlyArgument = process.argv.length === 3 ? process.argv[2] : undefined;

try {
  if (onlyArgument === 'dispatch') await (await import('./commands/worker-calls.js')).dispatch();
  else if (onlyArgument === 'cancel') await (await import('./commands/worker-calls.js')).cancelForWorker({});
  else if (onlyArgument === 'serve') await (await import('../server/serve.js')).serve({});
  else await (await import('./definitions/index.js')).program.parseAsync();
} catch (error) {
  const [{ exitCodeOf }, { plain }] = await Promise.all([
    import('./exit.js'),
    import('./render/control-characters.js'),
  ]);
  console.error(`oz-runtime: ${plain((error as Error).message).trim()}`);
  process.exit(exitCodeOf(error));
}

export {};

#!/usr/bin/env node
import { Command } from 'commander';
import { VERSION } from '../config/version.js';

const program = new Command('oz-runtime').description("Runs Warp's Oz agents on your own machines.").version(VERSION);

program
  .command('serve')
  .description('run the server')
  .option('--forget-secrets', 'start although the sealing key is lost, giving up on unfinished runs')
  .action(async (options: { forgetSecrets?: boolean }) => (await import('./serve.js')).serve(options));

program
  .command('demo')
  .description('run a few stand-in agents from dispatch to report')
  .option('--keep', 'stay up afterwards, and print the URL and token')
  .action(async (options: { keep?: boolean }) => (await import('./demo.js')).demo(options));

try {
  await program.parseAsync();
} catch (error) {
  console.error(`oz-runtime: ${(error as Error).message}`);
  process.exit(1);
}

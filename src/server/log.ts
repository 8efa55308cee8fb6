import { destination, type Logger, pino } from 'pino';

/**
 * The server's log, on standard output. It is written in the background, so that a slow reader never delays a dispatch.
 * If it cannot be written, as on a full disk, the server goes on.
 */
export function openLog(level: string): Logger {
  const output = destination({ sync: false, maxLength: 16 * 2 ** 20, maxWrite: 64 * 1024 });
  let isFailing = false;
  output.on('error', () => (isFailing = true)).on('write', () => (isFailing = false));
  // At the exit, pino would retry the last lines for ever.
  process.prependListener('exit', () => isFailing && output.destroy());
  return pino({ level, base: undefined, timestamp: pino.stdTimeFunctions.isoTime }, output);
}

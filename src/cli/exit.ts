export const EXIT = {
  failed: 1,
  usage: 2,
  unreachable: 3,
  noSuchRun: 4,
  denied: 5,
  // These match timeout(1) and `docker exec`, so that they rarely collide with the status of a user's command.
  timedOut: 124,
  cannotExec: 125,
} as const;

/** An error that ends the command with a particular exit status. */
export class CommandError extends Error {
  constructor(
    readonly kind: keyof typeof EXIT,
    message: string,
  ) {
    super(message);
  }
}

export function exitCodeOf(error: unknown): number {
  return EXIT[error instanceof CommandError ? error.kind : 'failed'];
}

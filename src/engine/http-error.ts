/** The engine's API answered with an error. The message is the engine's own. */
export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** A rejection handler that turns the given statuses into `undefined`. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (!(error instanceof HttpError && statuses.includes(error.status))) throw error;
  };
}

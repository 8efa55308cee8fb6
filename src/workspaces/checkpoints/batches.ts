/** Well within what one command can be given on any system. */
const MOST_PATHS = 256;
const MOST_BYTES = 64 * 1024;

/** Splits paths into lists that each fit one command. */
export function* batchesOf(paths: Iterable<string>): Generator<string[]> {
  let [batch, bytes]: [string[], number] = [[], 0];
  for (const path of paths) {
    batch.push(path);
    bytes += path.length;
    if (batch.length < MOST_PATHS && bytes < MOST_BYTES) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
  if (batch.length > 0) yield batch;
}

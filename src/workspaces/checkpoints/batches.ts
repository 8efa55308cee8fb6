/** These are well within every system's limits on a command's arguments. */
const MAX_PATHS = 256;
const MAX_BYTES = 64 * 1024;

/** Splits paths into lists that each fit one command. */
export function* batchesOf(paths: Iterable<string>): Generator<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for (const path of paths) {
    batch.push(path);
    bytes += path.length;
    if (batch.length < MAX_PATHS && bytes < MAX_BYTES) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  if (batch.length > 0) yield batch;
}

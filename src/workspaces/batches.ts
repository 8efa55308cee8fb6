/** These are well within every system's limits on a command's arguments. */
const ONE_COMMAND = { count: 256, bytes: 64 * 1024 };

/** Splits items into lists, each of which ends when it reaches a limit. By default each list fits one command. */
export async function* batchesOf(
  items: string[] | AsyncIterable<string>,
  limit = ONE_COMMAND,
): AsyncGenerator<string[]> {
  let batch: string[] = [];
  let bytes = 0;
  for await (const item of items) {
    batch.push(item);
    bytes += item.length;
    if (batch.length < limit.count && bytes < limit.bytes) continue;
    yield batch;
    batch = [];
    bytes = 0;
  }
  if (batch.length > 0) yield batch;
}

import { tolerate } from '../http-error.js';
import type { LogBatch, LogOptions } from '../sandboxes.js';
import type { KubernetesClient } from './client.js';
import { LogDecoder, UnreadableLog } from './log-decoder.js';
import { CONTAINER, type PodState } from './pod-state.js';

export async function* podLog(
  client: KubernetesClient,
  pod: PodState | undefined,
  options: LogOptions,
): AsyncIterable<LogBatch> {
  if (!pod || pod.status.state === 'gone' || pod.status.state === 'unstarted') return;
  if (pod.silent) throw new Error(`The node of ${pod.name} does not answer.`);
  const { cursor, follow, signal } = options;
  const decoder = new LogDecoder(cursor);
  const query = { container: CONTAINER, timestamps: true, follow, sinceTime: decoder.sinceTime };
  const stream = await client.stream('GET', `pods/${pod.name}/log`, { query, signal }).catch(tolerate(404));
  try {
    for await (const chunk of (stream ?? []) as AsyncIterable<Buffer>) {
      const batch = decoder.push(chunk);
      if (batch) yield batch;
    }
    for (let batch = decoder.push(); batch; batch = decoder.push()) yield batch;
  } catch (error) {
    if (!(error instanceof UnreadableLog)) throw client.lost(error);
    if (pod.status.state === 'running') throw error;
    // A node drops the log of a pod that it evicts. With no gap, an empty log would mean that nothing was launched.
    if (!follow) yield { parts: [], cursor: cursor ?? '', gap: true };
  }
}

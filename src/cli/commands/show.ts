import type { Status } from '../../api/routes/server.js';
import type { RunContract } from '../../api/schemas/contract.js';
import type { Event } from '../../api/schemas/run.js';
import { call, read } from '../client/api.js';
import { executionQuery, findRun, type RunOptions, runPath } from '../client/runs.js';
import { plain, safeJson } from '../render/control-characters.js';
import { runView } from '../render/run-view.js';

export async function show(runArg: string, options: RunOptions & { tail: number; prompt?: boolean }): Promise<void> {
  const run = await findRun(runArg, options);
  const query = executionQuery(run);
  if (options.prompt) {
    const reply = await call<{ prompt: string }>('GET', runPath(run.run_id, '/prompt'), { query });
    return console.log(options.json ? safeJson(reply) : plain(reply.prompt));
  }
  const [{ events }, log, server, contractState] = await Promise.all([
    call<{ events: Event[] }>('GET', runPath(run.run_id, '/events'), { query: { execution_id: run.execution_id } }),
    read('GET', runPath(run.run_id, '/logs'), { query: { ...query, tail: options.tail } }),
    run.state === 'queued' ? call<Status>('GET', '/v1/status') : undefined,
    run.verdict && !options.json ? call<RunContract>('GET', runPath(run.run_id, '/contract'), { query }) : undefined,
  ]);
  console.log(
    options.json ? safeJson({ ...run, events, log_tail: log }) : runView({ run, events, log, server, contractState }),
  );
}

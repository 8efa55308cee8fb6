import { randomBytes, randomUUID } from 'node:crypto';
import type { RawPayload } from '../warp/payload.js';

export interface StandInRun {
  warpUrl: string;
  image: string;
  /** The image for /agent, or none. */
  agentImage?: string;
  title?: string;
  prompt?: string;
  /** Shell commands that the stand-in agent runs as its work. See docker/stand-in/oz. */
  script?: string;
  runId?: string;
  executionId?: string;
  env?: Record<string, string>;
  contract?: object;
  /** A third-party harness. */
  harness?: string;
  /** The id of one of the stand-in Warp's environments. */
  environment?: string;
  /** Such as `10m`. The worker always passes the flag, and with no value it means 45 minutes. */
  idleOnComplete?: string;
}

/** A payload like the worker's, for the stand-in agent. */
export function standInPayload(run: StandInRun): RawPayload & { contract?: object } {
  const { warpUrl, runId = randomUUID(), executionId = '1', title = 'A stand-in run' } = run;
  const secret = (kind: string): string => `${kind}-${randomBytes(12).toString('hex')}`;
  return {
    version: 1,
    run_id: runId,
    execution_id: executionId,
    server_root_url: warpUrl,
    worker_id: 'stand-in-worker',
    docker_image: run.image,
    base_args: [
      'agent',
      'run',
      '--task-id',
      runId,
      '--sandboxed',
      '--server-root-url',
      warpUrl,
      ...(run.harness ? ['--harness', run.harness] : []),
      ...(run.environment ? ['--environment', run.environment] : []),
      '--idle-on-complete',
      ...(run.idleOnComplete ? [run.idleOnComplete] : []),
    ],
    env: {
      TASK_ID: runId,
      GIT_TERMINAL_PROMPT: '0',
      WARP_SERVER_ROOT_URL: warpUrl,
      WARP_API_KEY: secret('key'),
      WARP_WORKLOAD_TOKEN: secret('workload'),
      // The script is passed as metadata, so that its lines are not treated as secrets and masked in the log.
      WARP_METADATA_SCRIPT: run.script ?? '',
      ...run.env,
    },
    sidecars: run.agentImage ? [{ image: run.agentImage, mount_path: '/agent', read_write: false }] : null,
    task: { title, task_definition: { prompt: run.prompt ?? title }, owner: { Type: 'TEAM', Id: 7 } },
    ...(run.contract && { contract: run.contract }),
  };
}

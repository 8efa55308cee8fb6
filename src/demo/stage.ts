import { standInPayload, type StandInRun } from './payload.js';
import type { StandInForge } from './stand-in-forge.js';
import type { StandInWarp } from './stand-in-warp.js';

/** The server that the demo's runs go to, with the stand-ins around it. */
export interface Stage extends Pick<StandInRun, 'image' | 'agentImage'> {
  url: string;
  token: string;
  warp: StandInWarp;
  /** Left out on a machine that lacks what the runs on a repository need. */
  forge?: StandInForge;
}

export async function api<T>({ url, token }: Stage, path: string, body?: object): Promise<T> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(url + path, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** Dispatches a run, and gives its id. `extra` overrides fields of the payload. */
export async function dispatch(stage: Stage, run: Partial<StandInRun>, extra?: object): Promise<string> {
  const payload = { ...standInPayload({ ...stage, warpUrl: stage.warp.url, ...run }), ...extra };
  await api(stage, '/oz/dispatch', payload);
  return payload.run_id;
}

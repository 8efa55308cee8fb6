import { standInPayload, type StandInRun } from './payload.js';
import type { StandInForge } from './stand-in-forge.js';
import type { StandInWarp } from './stand-in-warp.js';

/** The server that the demo's runs go to, with the stand-ins around it. */
export interface DemoContext extends Pick<StandInRun, 'image' | 'agentImage'> {
  url: string;
  token: string;
  warp: StandInWarp;
  /** There is no forge on a machine without git, bash and npm. */
  forge?: StandInForge;
}

export async function callApi<T>({ url, token }: DemoContext, path: string, body?: object): Promise<T> {
  const headers = { authorization: `Bearer ${token}`, 'content-type': 'application/json' };
  const response = await fetch(url + path, { method: body ? 'POST' : 'GET', headers, body: JSON.stringify(body) });
  if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
  return (await response.json()) as T;
}

/** Dispatches a run, and returns its id. `extra` overrides fields of the payload. */
export async function dispatch(context: DemoContext, run: Partial<StandInRun>, extra?: object): Promise<string> {
  const payload = { ...standInPayload({ ...context, warpUrl: context.warp.url, ...run }), ...extra };
  await callApi(context, '/oz/dispatch', payload);
  return payload.run_id;
}

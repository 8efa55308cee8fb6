import type { Verification } from '../api/contract-view.js';
import { call } from '../client/api.js';
import { entrySheet } from '../client/entry-sheet.js';
import { findContracted, pinned, runPath } from '../client/runs.js';
import type { RunOptions } from '../client/runs.js';
import { safeJson } from '../client/text.js';

export async function waive(typed: string, options: RunOptions & { reason: string }): Promise<void> {
  const run = await findContracted(typed, options);
  const request = { query: pinned(run), body: { reason: options.reason } };
  const waiver = await call<Verification>('POST', runPath(run.run_id, '/waiver'), request);
  console.log(options.json ? safeJson(waiver) : entrySheet(waiver, 0));
}

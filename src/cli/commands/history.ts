import { findRun, historyOf, type RunOptions } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { safeJson } from '../render/text.js';
import { verificationView } from '../render/verification-view.js';

const DEFAULT_TAIL = 10;

export async function history(runArg: string, options: RunOptions & { entry?: number; tail?: number }): Promise<void> {
  const { entry, execution, json, tail = entry ? Infinity : DEFAULT_TAIL } = options;
  const run = await findRun(runArg, options);
  const verifications = (await historyOf(run.run_id, execution)).filter(({ id }) => !entry || id === entry);
  if (entry && verifications.length === 0) throw new CommandError('usage', `The run's history has no entry ${entry}.`);

  if (json) console.log(safeJson({ verifications }));
  else if (verifications.length > 0)
    console.log(verifications.map((each) => verificationView(each, tail)).join('\n\n'));
  else console.error(run.verdict ? 'Nothing has been verified yet.' : 'The run has no contract.');
}

import { buffer } from 'node:stream/consumers';
import type { Changes } from '../../api/schemas/changes.js';
import { workspaceFolder } from '../../contracts/contract.js';
import { leftOut, NO_CHANGES } from '../../text/changes.js';
import { describeFolder } from '../../text/contracts.js';
import { visibleLine } from '../../text/visible.js';
import { call, NO_TIMEOUT, request, rethrowReadError } from '../client/api.js';
import { executionQuery, findRunWithContract, type RunDetail, type RunOptions, runPath } from '../client/runs.js';
import { CommandError } from '../exit.js';
import { safeJson } from '../render/control-characters.js';
import { patchView, statView } from '../render/diff-view.js';

type Options = RunOptions & { repository?: string; stat?: boolean };

async function printPatch(run: RunDetail, repository: string | undefined): Promise<void> {
  const query = { ...executionQuery(run), repository };
  const { headers, body } = await request('GET', runPath(run.run_id, '/diff'), { query, idleTimeout: NO_TIMEOUT });
  // The patch is read whole before any of it is written, since `git apply` would take one that was cut between files.
  const patch = await buffer(body).catch(rethrowReadError);
  process.stdout.write(process.stdout.isTTY ? patchView(patch.toString()) : patch);
  const omitted = Number(headers['oz-omitted'] ?? 0);
  if (omitted > 0) console.error(`Warning: ${leftOut(omitted)}. --stat says which, and why.`);
  else if (patch.length === 0) console.error(NO_CHANGES);
}

/** Keeps the changes that lie in one repository's folder, as its patch does. */
function ofRepository(changes: Changes, repository: string): Changes {
  const paths = changes.repositories.map(({ path }) => path);
  if (!paths.includes(repository)) {
    const known = paths.length > 0 ? `It has ${paths.map(visibleLine).join(', ')}.` : 'It has none.';
    throw new CommandError('usage', `The run has no repository ${visibleLine(repository)}. ${known}`);
  }
  const belongs = ({ path }: { path: string }): boolean =>
    repository === '.' || `${path}/`.startsWith(`${repository}/`);
  const omissions = changes.omissions.filter((omission) => omission.path === '.' || belongs(omission));
  return {
    ...changes,
    repositories: changes.repositories.filter(belongs),
    files: changes.files.filter(belongs),
    omissions,
    // Those that the server does not name stay counted, since they may be in this repository.
    omitted: changes.omitted - (changes.omissions.length - omissions.length),
  };
}

function warnOfOmissions({ omitted, omissions, checkpoint }: Changes, runId: string): void {
  if (omitted === 0) return;
  console.error(`Warning: ${leftOut(omitted)}:`);
  for (const { path, message } of omissions)
    console.error(visibleLine(`  ${describeFolder(path)}, because ${message}`));
  if (omitted > omissions.length) console.error(`  and ${omitted - omissions.length} more`);
  if (checkpoint !== null)
    console.error(`To get the last checkpoint: oz-runtime download ${visibleLine(runId)} ${checkpoint}`);
}

export async function diff(runArg: string, options: Options): Promise<void> {
  const run = await findRunWithContract(runArg, options);
  // It may be written as `shop/`, `./shop` or `/workspace/shop`.
  const repository = options.repository && (workspaceFolder(options.repository) ?? options.repository);
  if (!options.stat && !options.json) return printPatch(run, repository);

  const asked = { query: executionQuery(run), idleTimeout: NO_TIMEOUT };
  const all = await call<Changes>('GET', runPath(run.run_id, '/changes'), asked);
  const changes = repository === undefined ? all : ofRepository(all, repository);
  if (options.json) console.log(safeJson(changes));
  else if (changes.files.length > 0) console.log(statView(changes.files));
  else if (changes.omitted === 0) console.error(NO_CHANGES);
  warnOfOmissions(changes, run.run_id);
}

import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { Changes } from '../../api/schemas/changes.js';
import type { Run } from '../../api/schemas/run.js';
import { lineCounts, NO_CHANGES } from '../../text/changes.js';
import { describeFolder } from '../../text/contracts.js';
import { ContractContext } from '../contract/context.js';
import { runPath, withQuery } from '../data/client.js';
import { plural } from '../format.js';
import { IconButton } from '../ui/buttons.js';
import { Card } from '../ui/card.js';
import { Icon } from '../ui/icon.js';
import { Loaded } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { Literal } from '../ui/visible.js';
import { DiffView } from './diff-view.js';
import { Omissions } from './omissions.js';
import { LineCounts } from './row-views.js';

const shortCommit = (commit: string): string => commit.slice(0, 10);

function patchLink({ run_id, execution_id }: Run, repository?: string): { href: string; download: string } {
  const href = withQuery(runPath(run_id, '/diff'), { execution_id, repository });
  return { href, download: `${[run_id, repository].filter(Boolean).join('-')}.patch` };
}

function describeCommits({ base, head }: Changes['repositories'][number]): string {
  if (base === null) return 'made by the run';
  return head === null || head === base
    ? `from ${shortCommit(base)}, with no new commit`
    : `from ${shortCommit(base)} to ${shortCommit(head)}`;
}

function Repositories({ run, changes: { repositories } }: { run: Run; changes: Changes }): JSX.Element | null {
  if (repositories.length === 0) return null;
  return (
    <ul class="repositories muted small" aria-label="Repositories">
      {repositories.map((repository) => (
        <li key={repository.path}>
          <Literal text={describeFolder(repository.path)} /> {describeCommits(repository)}
          {repositories.length > 1 && (
            <>
              {' '}
              · <a {...patchLink(run, repository.path)}>Its patch</a>
            </>
          )}
        </li>
      ))}
    </ul>
  );
}

function Summary({ run, changes, reload }: { run: Run; changes: Changes; reload: () => void }): JSX.Element {
  const { files, final, taken_at } = changes;
  return (
    <div class="changes-summary inline">
      <span class="small">
        {plural(files.length, 'file')} <LineCounts {...lineCounts(files)} />
        {!final && (
          <span class="muted">
            {' '}
            as of <Ago at={taken_at} />
          </span>
        )}
      </span>
      {!final && <IconButton icon="refresh" label="Refresh the changes" onClick={reload} />}
      {files.length > 0 && (
        <a class="button" {...patchLink(run)} aria-label="Download the patch">
          <Icon name="download" /> Patch
        </a>
      )}
    </div>
  );
}

/** The execution's changes by file. Only a run under a contract has them. */
export function ChangesCard({ run, canWrite }: { run: Run; canWrite: boolean }): JSX.Element | null {
  const { changes: resource } = useContext(ContractContext);
  if (!resource) return null;
  const { data, error, reload } = resource;
  return (
    <Card title="Changes" aside={data && <Summary run={run} changes={data} reload={reload} />} flush>
      {error?.status === 404 ? (
        <p class="card-body muted">{error.message}</p>
      ) : (
        <Loaded resource={resource} what="the changes">
          {(changes) => (
            <>
              <Omissions changes={changes} runId={run.run_id} canWrite={canWrite} />
              {changes.files.length > 0 && <DiffView files={changes.files} />}
              {changes.files.length + changes.omitted === 0 && <p class="card-body muted">{NO_CHANGES}</p>}
              <Repositories run={run} changes={changes} />
            </>
          )}
        </Loaded>
      )}
    </Card>
  );
}

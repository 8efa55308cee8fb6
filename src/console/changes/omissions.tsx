import type { JSX } from 'preact';
import type { Changes } from '../../api/schemas/changes.js';
import { leftOut } from '../../text/changes.js';
import { describeFolder } from '../../text/contracts.js';
import { runPath } from '../data/client.js';
import { formatCount } from '../format.js';
import { Notice } from '../ui/states.js';
import { Literal } from '../ui/visible.js';

type Props = { changes: Changes; runId: string; canWrite: boolean };

/** What a diff leaves out, and where to find it. Only an admin may download a checkpoint. */
export function Omissions({ changes: { omitted, omissions, checkpoint }, runId, canWrite }: Props): JSX.Element | null {
  if (omitted === 0) return null;
  return (
    <Notice tone="warning" title={`${leftOut(omitted)}, here and in the patch`}>
      <ul class="omissions small" aria-label="Left out" tabIndex={0}>
        {omissions.map(({ path, message }, index) => (
          <li key={index}>
            <Literal text={describeFolder(path)} />, because {message}
          </li>
        ))}
        {omitted > omissions.length && <li>And {formatCount(omitted - omissions.length)} more</li>}
      </ul>
      {checkpoint !== null &&
        (canWrite ? (
          <a href={runPath(runId, `/checkpoints/${checkpoint}/archive`)} download>
            Download the last checkpoint ({checkpoint})
          </a>
        ) : (
          <a href={`#checkpoint-${checkpoint}`}>See the last checkpoint ({checkpoint})</a>
        ))}
    </Notice>
  );
}

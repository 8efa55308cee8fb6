import type { JSX } from 'preact';
import type { Restore } from '../../api/schemas/checkpoint.js';
import { postWithoutTimeout } from '../data/client.js';
import { formatCount } from '../format.js';
import { Dialog } from '../ui/dialog.js';
import { Notice } from '../ui/states.js';
import { PathList } from './path-list.js';

interface Props {
  id: number;
  /** The checkpoint's path in the API. */
  path: string;
  running: boolean;
  onRestored: (restored: Restore) => void;
}

export function RestoreButton({ id, path, running, onRestored }: Props): JSX.Element {
  return (
    <Dialog
      opener={{ label: 'Restore', ariaLabel: `Restore checkpoint ${id}` }}
      title={`Restore checkpoint ${id}?`}
      confirm={{ label: 'Restore', busyLabel: 'Restoring…', danger: true }}
      onConfirm={(close) => postWithoutTimeout<Restore>(`${path}/restore`).then(onRestored).then(close)}
    >
      <p>
        The workspace goes back to how it was, and files made since are removed. A checkpoint is taken first, so this
        can be undone.{running && ' The agent is not paused, and not told.'}
      </p>
    </Dialog>
  );
}

export function RestoreResult({ restored, undo, written, removed, left, left_count }: Restore): JSX.Element {
  const partly = left.some(({ why }) => why === 'failed') ? ' in part' : '';
  return (
    <Notice tone={left_count > 0 ? 'warning' : 'active'} title={`Restored checkpoint ${restored}${partly}`}>
      <p>
        {formatCount(written)} put back, {formatCount(removed)} removed. To undo this, restore checkpoint {undo}.
      </p>
      <PathList title="Still different" paths={left} total={left_count} />
    </Notice>
  );
}

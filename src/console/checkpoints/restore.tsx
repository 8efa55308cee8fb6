import type { JSX } from 'preact';
import type { Restore } from '../../api/schemas/checkpoint.js';
import { notRestored, restoreHeadline } from '../../text/checkpoints.js';
import { postWithoutTimeout } from '../data/client.js';
import { formatCount } from '../format.js';
import { Modal } from '../ui/dialog.js';
import { Notice } from '../ui/states.js';
import { PathList } from './path-list.js';

export type RestoreOutcome = Restore | { failed: number; message: string };

interface Props {
  id: number;
  /** The checkpoint's path in the API. */
  path: string;
  running: boolean;
  /** Called even if the dialog was closed during the restore. */
  onOutcome: (outcome: RestoreOutcome) => void;
  onClose: () => void;
}

export function RestoreDialog({ id, path, running, onOutcome, onClose }: Props): JSX.Element {
  const restore = async (close: () => void): Promise<void> => {
    try {
      onOutcome(await postWithoutTimeout<Restore>(`${path}/restore`));
      close();
    } catch (error) {
      onOutcome({ failed: id, message: (error as Error).message });
      throw error;
    }
  };
  return (
    <Modal
      title={`Restore checkpoint ${id}?`}
      confirm={{ label: 'Restore', busyLabel: 'Restoring…', danger: true }}
      onConfirm={restore}
      onClose={onClose}
    >
      <p>
        The workspace goes back to how it was, and files made since are removed. A checkpoint is taken first, so this
        can be undone.{running && ' The agent is not paused, and not told.'}
      </p>
    </Modal>
  );
}

export function RestoreResult({ outcome }: { outcome: RestoreOutcome }): JSX.Element {
  if ('failed' in outcome)
    return (
      <Notice
        tone="danger"
        title={`The restore of checkpoint ${outcome.failed} failed`}
        paragraphs={[outcome.message]}
      />
    );
  const { undo, written, removed, left_count } = outcome;
  return (
    <Notice tone={left_count > 0 ? 'warning' : 'active'} title={restoreHeadline(outcome)}>
      <p>
        {formatCount(written)} put back, {formatCount(removed)} removed. To undo this, restore checkpoint {undo}.
      </p>
      {notRestored(outcome).map((group) => (
        <PathList key={group.title} {...group} />
      ))}
    </Notice>
  );
}

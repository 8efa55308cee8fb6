import type { JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { Restore as Restored } from '../../api/schemas/checkpoint.js';
import { useAction } from '../data/action.js';
import { request } from '../data/client.js';
import { formatCount } from '../format.js';
import { Notice } from '../ui/states.js';
import { Paths } from './paths.js';

/** The server bounds the work, which can take longer than other requests may. */
export async function post(path: string): Promise<unknown> {
  return (await request(path, { method: 'POST', signal: new AbortController().signal })).json();
}

interface Props {
  id: number;
  /** The checkpoint's own, in the API. */
  path: string;
  running: boolean;
  onRestored: (restored: Restored) => void;
}

export function Restore({ id, path, running, onRestored }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { busy, error, run: act } = useAction();
  const confirm = (): void =>
    act(async () => {
      onRestored((await post(`${path}/restore`)) as Restored);
      dialog.current?.close();
    });
  return (
    <>
      <button class="button" aria-label={`Restore checkpoint ${id}`} onClick={() => dialog.current?.showModal()}>
        Restore
      </button>
      <dialog ref={dialog} aria-labelledby={`restore-${id}`}>
        <div class="stack">
          <h2 id={`restore-${id}`}>Restore checkpoint {id}?</h2>
          <p>
            The workspace goes back to how it was, and files made since are removed. A checkpoint is taken first, so
            this can be undone.{running && ' The agent is not paused, and not told.'}
          </p>
          <p class="error" role="alert">
            {error}
          </p>
          <div class="actions">
            <button class="button" onClick={() => dialog.current?.close()}>
              Go back
            </button>
            <button class="button primary danger" aria-disabled={busy} onClick={confirm}>
              {busy ? 'Restoring…' : 'Restore'}
            </button>
          </div>
        </div>
      </dialog>
    </>
  );
}

export function RestoreResult({ restored, undo, written, removed, left, left_count }: Restored): JSX.Element {
  const failed = left.some(({ why }) => why === 'failed');
  return (
    <Notice
      tone={left_count > 0 ? 'warning' : 'active'}
      title={`Restored checkpoint ${restored}${failed ? ' in part' : ''}`}
    >
      <p>
        {formatCount(written)} put back, {formatCount(removed)} removed. To undo this, restore checkpoint {undo}.
      </p>
      <Paths title="Still different" paths={left.map(({ why, path }) => [why, path])} total={left_count} />
    </Notice>
  );
}

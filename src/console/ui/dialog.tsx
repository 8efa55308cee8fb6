import type { ComponentChildren, JSX } from 'preact';
import { useId, useRef } from 'preact/hooks';
import { useAction } from '../data/action.js';
import { ErrorText } from './states.js';

interface Props {
  /** The button that opens the dialog. */
  opener: { label: string; ariaLabel?: string; danger?: boolean; onClick?: () => void };
  title: string;
  describedBy?: string;
  confirm: { label: string; busyLabel?: string; danger?: boolean };
  /** If it rejects, the dialog shows the error. */
  onConfirm: (close: () => void) => Promise<void>;
  /** For a dialog that stays open after it is confirmed, this takes the place of the confirming button. */
  nextAction?: JSX.Element;
  children: ComponentChildren;
}

/** A button, and the modal form that it opens. */
export function Dialog({ opener, title, describedBy, confirm, onConfirm, nextAction, children }: Props): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  const { busy, error, run } = useAction();
  const close = (): void => dialog.current?.close();
  const open = (): void => {
    opener.onClick?.();
    dialog.current?.showModal();
  };
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    run(() => onConfirm(close));
  };
  return (
    <>
      <button class={opener.danger ? 'button danger' : 'button'} aria-label={opener.ariaLabel} onClick={open}>
        {opener.label}
      </button>
      <dialog ref={dialog} aria-labelledby={titleId} aria-describedby={describedBy}>
        <form class="stack" method="post" onSubmit={onSubmit}>
          <h2 id={titleId}>{title}</h2>
          {children}
          <ErrorText error={error} />
          <div class="actions">
            <button class="button" type="button" onClick={close}>
              {nextAction ? 'Done' : 'Go back'}
            </button>
            {nextAction ?? (
              <button class={`button primary ${confirm.danger ? 'danger' : ''}`} aria-disabled={busy}>
                {busy ? (confirm.busyLabel ?? confirm.label) : confirm.label}
              </button>
            )}
          </div>
        </form>
      </dialog>
    </>
  );
}

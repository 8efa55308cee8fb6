import type { ComponentChildren, JSX } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { useAction } from '../data/action.js';
import { ErrorText } from './states.js';

interface FormProps {
  title: string;
  describedBy?: string;
  wide?: boolean;
  confirm: { label: string; busyLabel?: string; danger?: boolean };
  /** If it rejects, the dialog shows the error. */
  onConfirm: (close: () => void) => Promise<void>;
  /** Takes the place of the confirming button, once there is nothing to confirm. */
  nextAction?: JSX.Element;
  children: ComponentChildren;
}

/** A modal form, which opens when it is mounted. Use it directly where the button that opens it can leave the page. */
export function Modal(props: FormProps & { onClose: () => void }): JSX.Element {
  const { title, describedBy, wide, confirm, onConfirm, onClose, nextAction, children } = props;
  const dialog = useRef<HTMLDialogElement>(null);
  const actions = useRef<HTMLDivElement>(null);
  const titleId = useId();
  const { busy, error, run } = useAction();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  // In a long dialog, an error would otherwise appear out of view.
  useLayoutEffect(() => void (error && actions.current?.scrollIntoView({ block: 'nearest' })), [error]);
  const close = (): void => dialog.current?.close();
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    run(() => onConfirm(close));
  };
  return (
    <dialog
      ref={dialog}
      class={wide ? 'wide' : undefined}
      aria-labelledby={titleId}
      aria-describedby={describedBy}
      onClose={onClose}
    >
      <form class="stack" method="post" onSubmit={onSubmit}>
        <h2 id={titleId}>{title}</h2>
        {children}
        <ErrorText error={error} />
        <div class="actions" ref={actions}>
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
  );
}

interface Opener {
  label: string;
  danger?: boolean;
  onClick?: () => void;
}

/** A button, and the modal form that it opens. */
export function Dialog({ opener, ...form }: FormProps & { opener: Opener }): JSX.Element {
  const [isOpen, setOpen] = useState(false);
  const open = (): void => {
    opener.onClick?.();
    setOpen(true);
  };
  return (
    <>
      <button class={opener.danger ? 'button danger' : 'button'} onClick={open}>
        {opener.label}
      </button>
      {isOpen && <Modal {...form} onClose={() => setOpen(false)} />}
    </>
  );
}

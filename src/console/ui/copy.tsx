import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { IconButton } from './buttons.js';

/** Browsers offer the clipboard only over HTTPS and on localhost. Elsewhere the text can still be selected. */
export function CopyButton({ text, what }: { text: string; what: string }): JSX.Element | null {
  const [result, setResult] = useState<'tick' | 'failed'>();
  if (!isSecureContext) return null;
  const show = (outcome: typeof result): void => {
    setResult(outcome);
    setTimeout(() => setResult(undefined), 1500);
  };
  const copy = (): void =>
    void navigator.clipboard.writeText(text).then(
      () => show('tick'),
      () => show('failed'),
    );
  const label = result ? { tick: 'Copied', failed: 'The browser refused to copy' }[result] : `Copy ${what}`;
  return <IconButton class="tiny" icon={result ?? 'copy'} label={label} onClick={copy} />;
}

export function Id({ id, what, shown = id }: { id: string; what: string; shown?: string }): JSX.Element {
  return (
    <span class="id inline">
      <code title={id}>{shown}</code>
      <CopyButton text={id} what={what} />
    </span>
  );
}

import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { useAction } from './data/action.js';
import { signIn } from './data/client.js';
import { useTitle } from './router.js';
import { Field } from './ui/fields.js';
import { Logo } from './ui/icon.js';
import { ErrorText } from './ui/states.js';

export function SignIn({ ended }: { ended: boolean }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const { busy, error, run } = useAction();
  useTitle('Sign in');
  useEffect(() => input.current?.focus(), [error]);

  const onSubmit = (event: Event): void => {
    event.preventDefault();
    const token = input.current?.value.trim() ?? '';
    run(async () => {
      if (!/^[!-~]+$/.test(token)) throw new Error('A token is one word of ASCII. Check what was pasted.');
      await signIn(token);
    });
  };

  return (
    <main class="sign-in">
      <form class="card stack" method="post" onSubmit={onSubmit}>
        <Logo />
        <h1>Sign in to oz-runtime</h1>
        {ended && <p role="status">Your session has ended. Sign in again to go on from where you were.</p>}
        <Field id="token" label="Token">
          <input
            id="token"
            type="password"
            autocomplete="current-password"
            required
            ref={input}
            aria-invalid={!!error}
            aria-describedby="token-error token-help"
          />
          <ErrorText id="token-error" error={error} />
        </Field>
        <button class="button primary" aria-disabled={busy}>
          {busy ? 'Signing in…' : 'Sign in'}
        </button>
        <p id="token-help" class="muted small">
          The admin's token is <code>OZ_RUNTIME_TOKEN</code>, or else the file <code>token</code> in the data folder. A
          read token gives a read-only console.
        </p>
      </form>
    </main>
  );
}

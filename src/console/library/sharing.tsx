import type { JSX } from 'preact';
import { useRef, useState } from 'preact/hooks';
import type { ShareView } from '../../api/schemas/library.js';
import type { Choice } from '../../contracts/library/bundle.js';
import { useAction } from '../data/action.js';
import { request, withQuery } from '../data/client.js';
import type { Resource } from '../data/resource.js';
import { Card } from '../ui/card.js';
import { Id } from '../ui/copy.js';
import { Icon } from '../ui/icon.js';
import { Loaded } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { post } from './answers.js';

const namesIn = ({ contracts = [], verifiers = [] }: Choice): string[] => [...contracts, ...verifiers];

export function ExportButton({ choice, label = 'Export' }: { choice: Choice; label?: string }): JSX.Element {
  const { busy, error, run } = useAction();
  const download = async (): Promise<void> => {
    const path = withQuery('/v1/library', { contracts: choice.contracts?.join(), verifiers: choice.verifiers?.join() });
    const text = `${JSON.stringify(await (await request(path)).json(), null, 2)}\n`;
    const href = URL.createObjectURL(new Blob([text], { type: 'application/json' }));
    Object.assign(document.createElement('a'), { href, download: 'oz-library.json' }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  };
  return (
    <>
      <span class="error" role="alert">
        {error}
      </span>
      <button class="button" aria-disabled={busy} onClick={() => run(download)}>
        <Icon name="download" /> {label}
      </button>
    </>
  );
}

function OpenLink({ url }: { url: string }): JSX.Element {
  return (
    <a class="button" href={url} target="_blank" rel="noreferrer">
      Open <Icon name="outside" />
    </a>
  );
}

export function ShareButton({
  choice,
  label = 'Share',
  onShared,
}: {
  choice: Choice;
  label?: string;
  onShared?: () => void;
}): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { busy, error, run } = useAction();
  const [made, setMade] = useState<ShareView>();
  const names = namesIn(choice);
  const open = (): void => {
    setMade(undefined);
    dialog.current?.showModal();
  };
  const share = async (): Promise<void> => {
    setMade(await post<ShareView>('/v1/shares', choice));
    onShared?.();
  };
  return (
    <>
      <button class="button" onClick={open}>
        {label}
      </button>
      <dialog ref={dialog} aria-labelledby="share-title">
        <div class="stack">
          <h2 id="share-title">{made ? 'The link is ready' : 'Share by a link?'}</h2>
          <p>
            Whoever has the link can read a copy of{' '}
            {names.length > 0 ? `${names.join(', ')} and any verifier named there` : 'every version of every preset'},
            commands included, with no token. You can revoke it in the library.
          </p>
          <div role="status" class="share-link">
            {made && <Id id={made.url} what="the link" />}
          </div>
          <p class="error" role="alert">
            {error}
          </p>
          <div class="actions">
            <button class="button" onClick={() => dialog.current?.close()}>
              {made ? 'Done' : 'Go back'}
            </button>
            {made ? (
              <OpenLink url={made.url} />
            ) : (
              <button class="button primary" aria-disabled={busy} onClick={() => run(share)}>
                Make the link
              </button>
            )}
          </div>
        </div>
      </dialog>
    </>
  );
}

export function SharedLinks({ list, admin }: { list: Resource<{ shares: ShareView[] }>; admin: boolean }): JSX.Element {
  const { error, run } = useAction();
  const revoke = async ({ id }: ShareView): Promise<void> => {
    if (!confirm('Revoke this link? It stops working at once, and for good.')) return;
    await request(`/v1/shares/${id}`, { method: 'DELETE' }).finally(list.reload);
  };
  return (
    <Card
      title="Shared links"
      aside={
        <span class="error" role="alert">
          {error}
        </span>
      }
      flush
    >
      <Loaded resource={list} what="the shared links">
        {({ shares }) => (
          <ul>
            {shares.length === 0 && <li class="item muted">Nothing is shared.</li>}
            {shares.map((share) => (
              <li key={share.id} class="item level wraps">
                <div>
                  <Id id={share.url} what="the link" />
                  <p class="muted small">
                    {namesIn(share).join(', ')} · <Ago at={share.shared_at} /> by <bdi>{share.shared_by}</bdi>
                  </p>
                </div>
                <span class="actions">
                  <OpenLink url={share.url} />
                  {admin && (
                    <button class="button danger" onClick={() => run(() => revoke(share))}>
                      Revoke
                    </button>
                  )}
                </span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

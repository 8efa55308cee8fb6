import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { ShareView } from '../../api/schemas/library.js';
import type { Choice } from '../../contracts/library/bundle.js';
import { useAction } from '../data/action.js';
import { post, request, withQuery } from '../data/client.js';
import type { Resource } from '../data/resource.js';
import { ExternalLink } from '../ui/buttons.js';
import { ResourceCard } from '../ui/card.js';
import { Id } from '../ui/copy.js';
import { Dialog } from '../ui/dialog.js';
import { Icon } from '../ui/icon.js';
import { ErrorText } from '../ui/states.js';
import { Ago } from '../ui/time.js';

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
      <ErrorText error={error} />
      <button class="button" aria-disabled={busy} onClick={() => run(download)}>
        <Icon name="download" /> {label}
      </button>
    </>
  );
}

type ShareProps = { choice: Choice; label?: string; onShared?: () => void };

export function ShareButton({ choice, label = 'Share', onShared }: ShareProps): JSX.Element {
  const [made, setMade] = useState<ShareView>();
  const names = namesIn(choice);
  const share = async (): Promise<void> => {
    setMade(await post<ShareView>('/v1/shares', choice));
    onShared?.();
  };
  return (
    <Dialog
      opener={{ label, onClick: () => setMade(undefined) }}
      title={made ? 'The link is ready' : 'Share by a link?'}
      confirm={{ label: 'Make the link' }}
      onConfirm={share}
      nextAction={made && <ExternalLink href={made.url}>Open</ExternalLink>}
    >
      <p>
        Whoever has the link can read a copy of{' '}
        {names.length > 0 ? `${names.join(', ')} and any verifier named there` : 'every version of every preset'},
        commands included, with no token. You can revoke it in the library.
      </p>
      <div role="status" class={made ? 'inset' : 'visually-hidden'}>
        {made && <Id id={made.url} what="the link" />}
      </div>
    </Dialog>
  );
}

export function SharedLinks({ list, admin }: { list: Resource<{ shares: ShareView[] }>; admin: boolean }): JSX.Element {
  const { error, run } = useAction();
  const revoke = async ({ id }: ShareView): Promise<void> => {
    if (!confirm('Revoke this link? It stops working at once, and for good.')) return;
    await request(`/v1/shares/${id}`, { method: 'DELETE' }).finally(list.reload);
  };
  return (
    <ResourceCard
      title="Shared links"
      aside={<ErrorText error={error} />}
      flush
      resource={list}
      what="the shared links"
    >
      {({ shares }) => (
        <ul>
          {shares.length === 0 && <li class="item muted">Nothing is shared.</li>}
          {shares.map((share) => (
            <li key={share.id} class="item centred wraps">
              <div>
                <Id id={share.url} what="the link" />
                <p class="muted small">
                  {namesIn(share).join(', ')} · <Ago at={share.shared_at} /> by <bdi>{share.shared_by}</bdi>
                </p>
              </div>
              <span class="actions">
                <ExternalLink href={share.url}>Open</ExternalLink>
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
    </ResourceCard>
  );
}

import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { PresetSummary, ShareView } from '../../api/schemas/library.js';
import type { Choice } from '../../contracts/library/bundle.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import { type Resource, useResource } from '../data/resource.js';
import { useStore } from '../data/store.js';
import { words } from '../format.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { Card } from '../ui/card.js';
import { Loaded, Notice } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { editorAddress, KINDS, presetPath, singular } from './addresses.js';
import { drafts } from './drafts.js';
import { ExportButton, ShareButton, SharedLinks } from './sharing.js';

type List = { presets: PresetSummary[] };

const ABOUT: Record<PresetKind, string> = {
  contracts: 'A contract says what done means, and what an agent may not do.',
  verifiers: 'A verifier is a set of checks that contracts can share.',
};

interface ShelfProps {
  kind: PresetKind;
  list: Resource<List>;
  admin: boolean;
  chosen: string[];
  onChoose: (names: string[]) => void;
}

function Shelf({ kind, list, admin, chosen, onChoose }: ShelfProps): JSX.Element {
  const all = useStore(drafts);
  const drafted = (name: string): boolean => admin && `${kind}/${name}` in all;
  const toggle = (name: string): void =>
    onChoose(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);
  const creator = admin && (
    <Link class="button" href={editorAddress(kind)}>
      {drafted('') ? 'Continue the new' : 'New'} {singular(kind)}
    </Link>
  );
  return (
    <Card title={words(kind)} aside={creator} flush>
      <Loaded resource={list} what={`the ${kind}`}>
        {({ presets }) => (
          <ul>
            {presets.length === 0 && <li class="item muted">None yet. {ABOUT[kind]}</li>}
            {presets.map(({ name, version, summary, saved_at, used_by }) => (
              <li key={name} class="item level">
                <input
                  type="checkbox"
                  aria-label={`Choose the ${singular(kind)} ${name}`}
                  checked={chosen.includes(name)}
                  onChange={() => toggle(name)}
                />
                <div>
                  <p class="chips">
                    <Link class="preset" href={editorAddress(kind, name)}>
                      {name}
                    </Link>
                    <span class="chip">v{version}</span>
                    {drafted(name) && <span class="chip caution">Draft</span>}
                  </p>
                  <p class="muted small">
                    <bdi>{summary || 'No checks'}</bdi>
                    {used_by.length > 0 && ` · used by ${used_by.join(', ')}`}
                  </p>
                </div>
                <span class="muted small number">
                  <Ago at={saved_at} />
                </span>
              </li>
            ))}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

export function LibraryPage({ status }: PageProps): JSX.Element {
  useTitle('Library');
  const admin = status.caller.scope === 'admin';
  const still = { changedBy: () => false };
  const lists = {
    contracts: useResource<List>(presetPath('contracts'), still),
    verifiers: useResource<List>(presetPath('verifiers'), still),
  };
  const shares = useResource<{ shares: ShareView[] }>('/v1/shares', still);
  const [choice, setChoice] = useState<Choice>({});
  const which = KINDS.reduce((sum, kind) => sum + (choice[kind]?.length ?? 0), 0) || 'all';
  const empty = KINDS.every((kind) => lists[kind].data?.presets.length === 0);

  // The import page is loaded anew, and not through a Link, since it has a content policy of its own.
  return (
    <>
      <div class="heading wraps">
        <h1>Library</h1>
        <div class="actions">
          {admin && (
            <a class="button" href="/library/import">
              Import
            </a>
          )}
          {!empty && <ExportButton choice={choice} label={`Export ${which}`} />}
          {!empty && admin && <ShareButton choice={choice} label={`Share ${which}`} onShared={shares.reload} />}
        </div>
      </div>
      {empty && admin && (
        <Notice tone="active" title="The library is empty">
          <a href="/library/import?examples">Look at the examples</a>, or write a contract of your own.
        </Notice>
      )}
      <div class="shelves">
        {KINDS.map((kind) => (
          <Shelf
            key={kind}
            kind={kind}
            list={lists[kind]}
            admin={admin}
            chosen={choice[kind] ?? []}
            onChoose={(names) => setChoice({ ...choice, [kind]: names.length > 0 ? names : undefined })}
          />
        ))}
      </div>
      <SharedLinks list={shares} admin={admin} />
    </>
  );
}

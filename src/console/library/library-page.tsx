import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { PresetSummary, ShareView } from '../../api/schemas/library.js';
import type { Choice } from '../../contracts/library/bundle.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import { singular } from '../../text/presets.js';
import { POLL_ONLY, type Resource, useResource } from '../data/resource.js';
import { useStore } from '../data/store.js';
import { humanize } from '../format.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { ResourceCard } from '../ui/card.js';
import { Notice } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { drafts } from './drafts.js';
import { ExportButton, ShareButton, SharedLinks } from './sharing.js';
import { editorUrl, KINDS, presetPath } from './urls.js';

type List = { presets: PresetSummary[] };

const ABOUT: Record<PresetKind, string> = {
  contracts: 'A contract says what done means, and what an agent may not do.',
  verifiers: 'A verifier is a set of checks that contracts can share.',
};

interface PresetListProps {
  kind: PresetKind;
  list: Resource<List>;
  admin: boolean;
  chosen: string[];
  onChoose: (names: string[]) => void;
}

function PresetList({ kind, list, admin, chosen, onChoose }: PresetListProps): JSX.Element {
  const all = useStore(drafts);
  const drafted = (name: string): boolean => admin && `${kind}/${name}` in all;
  const toggle = (name: string): void =>
    onChoose(chosen.includes(name) ? chosen.filter((other) => other !== name) : [...chosen, name]);
  const createButton = admin && (
    <Link class="button" href={editorUrl(kind)}>
      {drafted('') ? 'Continue the new' : 'New'} {singular(kind)}
    </Link>
  );
  return (
    <ResourceCard title={humanize(kind)} aside={createButton} flush resource={list} what={`the ${kind}`}>
      {({ presets }) => (
        <ul>
          {presets.length === 0 && <li class="item muted">None yet. {ABOUT[kind]}</li>}
          {presets.map(({ name, version, summary, saved_at, used_by }) => (
            <li key={name} class="item centred">
              <input
                type="checkbox"
                aria-label={`Choose the ${singular(kind)} ${name}`}
                checked={chosen.includes(name)}
                onChange={() => toggle(name)}
              />
              <div>
                <p class="chips">
                  <Link class="preset" href={editorUrl(kind, name)}>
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
    </ResourceCard>
  );
}

export function LibraryPage({ status }: PageProps): JSX.Element {
  useTitle('Library');
  const admin = status.caller.scope === 'admin';
  const lists = {
    contracts: useResource<List>(presetPath('contracts'), POLL_ONLY),
    verifiers: useResource<List>(presetPath('verifiers'), POLL_ONLY),
  };
  const shares = useResource<{ shares: ShareView[] }>('/v1/shares', POLL_ONLY);
  const [choice, setChoice] = useState<Choice>({});
  const which = KINDS.reduce((sum, kind) => sum + (choice[kind]?.length ?? 0), 0) || 'all';
  const empty = KINDS.every((kind) => lists[kind].data?.presets.length === 0);

  // The import page has its own content security policy, so its links are plain ones that load a new page.
  return (
    <>
      <div class="heading inline wraps">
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
      <div class="columns">
        {KINDS.map((kind) => (
          <PresetList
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

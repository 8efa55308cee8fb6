import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { PresetView } from '../../api/schemas/library.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import { singular } from '../../text/presets.js';
import { withQuery } from '../data/client.js';
import { POLL_ONLY, useResource } from '../data/resource.js';
import { Store, useStore } from '../data/store.js';
import { Link, navigate, type PageProps, useTitle } from '../router.js';
import { Card } from '../ui/card.js';
import { Loaded, Notice } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { type Draft, drafts, keepDraft } from './drafts.js';
import { Editor, type Outcome } from './editor.js';
import type { Content } from './preset-json.js';
import { ExportButton, ShareButton } from './sharing.js';
import { editorUrl, presetPath } from './urls.js';

const EMPTY_PRESETS: Record<PresetKind, Content> = {
  contracts: { title: '', objective: '' },
  verifiers: { checks: [{ id: 'check-1', command: '' }] },
};

/** The last outcome, and the URL at which to show it. It outlives the page, since a first save changes the URL. */
const lastOutcome = new Store<(Outcome & { at: string }) | undefined>(undefined);

function Versions({ preset, shown }: { preset: PresetView; shown: number }): JSX.Element {
  const { kind, name, versions, used_by } = preset;
  return (
    <Card title="Versions" flush>
      <nav class="versions grid" aria-label="Versions of the preset">
        {versions.map(({ version, saved_at, saved_by }) => (
          <Link class="clickable" key={version} href={editorUrl(kind, name, version)} current={version === shown}>
            <strong>v{version}</strong>{' '}
            <span class="muted small">
              <Ago at={saved_at} /> by <bdi>{saved_by}</bdi>
            </span>
          </Link>
        ))}
      </nav>
      {used_by.length > 0 && <p class="item muted small">The latest is used by {used_by.join(', ')}.</p>}
    </Card>
  );
}

interface Props {
  kind: PresetKind;
  preset?: PresetView;
  /** True if the URL names a version. Otherwise the page shows the draft, if there is one. */
  pinned?: boolean;
  admin: boolean;
  reload?: () => void;
}

function PresetPage({ kind, preset, pinned, admin, reload }: Props): JSX.Element {
  const { name = '', version = 0, content = EMPTY_PRESETS[kind], versions = [] } = preset ?? {};
  const latest = versions[0]?.version ?? 0;
  const all = useStore(drafts);
  const kept = admin ? all[`${kind}/${name}`] : undefined;
  // A preset has one draft, so another version cannot be edited meanwhile.
  const otherVersionHasDraft = !!kept && !!pinned && kept.from !== version;
  const draft = otherVersionHasDraft ? undefined : kept;
  const outcome = useStore(lastOutcome);
  const here = (): string => location.pathname + location.search;
  const forgetStaleOutcome = (): void => {
    if (lastOutcome.value?.at !== here()) lastOutcome.set(undefined);
  };
  useEffect(() => forgetStaleOutcome, []);

  const edit = (next: Draft | undefined): void => {
    lastOutcome.set(undefined);
    keepDraft(kind, name, next);
  };
  const done = (result: Outcome): void => {
    if (result.saved) {
      keepDraft(kind, name, undefined);
      navigate(editorUrl(kind, result.saved.name, result.saved.version));
    }
    lastOutcome.set({ ...result, at: here() });
    scrollTo(0, 0);
  };
  const choice = { [kind]: [`${name}@${draft?.from ?? version}`] };

  return (
    <>
      <div class="heading inline wraps">
        <div>
          <Link class="small" href="/library">
            Library
          </Link>
          <h1>
            {preset ? name : `New ${singular(kind)}`}{' '}
            {preset && (
              <span class="chip">
                {singular(kind)} v{draft?.from ?? version}
              </span>
            )}
          </h1>
        </div>
        {preset && !draft && (
          <div class="actions">
            <ExportButton choice={choice} />
            {admin && <ShareButton choice={choice} />}
          </div>
        )}
      </div>
      {outcome?.at === here() && (
        <Notice
          tone={outcome.warnings.length > 0 ? 'warning' : 'active'}
          title={outcome.title}
          paragraphs={outcome.warnings}
        />
      )}
      {otherVersionHasDraft && (
        <Notice tone="active" title={`You have a draft that began from version ${kept.from}`}>
          <Link href={editorUrl(kind, name)}>Save or discard it</Link> to edit this version.
        </Notice>
      )}
      {draft && draft.after < latest && (
        <Notice tone="warning" title={`Version ${latest} was saved after this draft began`}>
          The draft does not have <Link href={editorUrl(kind, name, latest)}>its changes</Link>.
        </Notice>
      )}
      <Editor
        kind={kind}
        preset={preset}
        draft={draft ?? { name, content: content as Content, from: version, after: latest }}
        edited={!!draft}
        readOnly={!admin || otherVersionHasDraft}
        onEdit={edit}
        onDone={done}
        onRefused={reload}
      >
        {preset && <Versions preset={preset} shown={draft?.from ?? version} />}
      </Editor>
    </>
  );
}

type SavedProps = { kind: PresetKind; name: string; version: string | null; admin: boolean };

function SavedPreset({ kind, name, version, admin }: SavedProps): JSX.Element {
  const preset = useResource<PresetView>(withQuery(presetPath(kind, name), { version }), POLL_ONLY);
  return (
    <Loaded resource={preset} what={`the ${singular(kind)}`} level="h1">
      {(data) => (
        <PresetPage kind={kind} preset={data} pinned={version !== null} admin={admin} reload={preset.reload} />
      )}
    </Loaded>
  );
}

export function EditorPage({ params, query, status }: PageProps): JSX.Element {
  const { kind, name } = params as { kind: PresetKind; name: string };
  const admin = status.caller.scope === 'admin';
  const version = query.get('version');
  useTitle(name || `New ${singular(kind)}`);
  return name ? (
    <SavedPreset key={version} kind={kind} name={name} version={version} admin={admin} />
  ) : (
    <PresetPage kind={kind} admin={admin} />
  );
}

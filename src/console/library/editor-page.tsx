import type { JSX } from 'preact';
import { useEffect } from 'preact/hooks';
import type { PresetView } from '../../api/schemas/library.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import { withQuery } from '../data/client.js';
import { useResource } from '../data/resource.js';
import { Store, useStore } from '../data/store.js';
import { Link, navigate, type PageProps, useTitle } from '../router.js';
import { Card } from '../ui/card.js';
import { Loaded, Notice } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { editorAddress, presetPath, singular } from './addresses.js';
import type { Content } from './content.js';
import { type Draft, drafts, keepDraft } from './drafts.js';
import { Editor, type Outcome } from './editor.js';
import { ExportButton, ShareButton } from './sharing.js';

const BLANKS: Record<PresetKind, Content> = {
  contracts: { title: '', objective: '' },
  verifiers: { checks: [{ id: 'check-1', command: '' }] },
};

/** The last outcome, and the address at which it shows. A new preset's first save moves to another page. */
const news = new Store<(Outcome & { at: string }) | undefined>(undefined);

function Versions({ preset, shown }: { preset: PresetView; shown: number }): JSX.Element {
  const { kind, name, versions, used_by } = preset;
  return (
    <Card title="Versions" flush>
      <nav class="versions" aria-label="Versions of the preset">
        {versions.map(({ version, saved_at, saved_by }) => (
          <Link key={version} href={editorAddress(kind, name, version)} current={version === shown}>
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
  /** Whether the address asks for this version, and not for whichever is being worked on. */
  pinned?: boolean;
  admin: boolean;
  reload?: () => void;
}

function Workbench({ kind, preset, pinned, admin, reload }: Props): JSX.Element {
  const { name = '', version = 0, content = BLANKS[kind], versions = [] } = preset ?? {};
  const latest = versions[0]?.version ?? 0;
  const all = useStore(drafts);
  const kept = admin ? all[`${kind}/${name}`] : undefined;
  // A preset has one draft, so another version cannot be edited meanwhile.
  const aside = !!kept && !!pinned && kept.from !== version;
  const draft = aside ? undefined : kept;
  const outcome = useStore(news);
  const here = (): string => location.pathname + location.search;
  useEffect(() => () => void (news.value?.at === here() || news.set(undefined)), []);

  const edit = (next: Draft | undefined): void => {
    news.set(undefined);
    keepDraft(kind, name, next);
  };
  const done = (result: Outcome): void => {
    if (result.saved) {
      keepDraft(kind, name, undefined);
      navigate(editorAddress(kind, result.saved.name, result.saved.version));
    }
    news.set({ ...result, at: here() });
    scrollTo(0, 0);
  };
  const choice = { [kind]: [`${name}@${draft?.from ?? version}`] };

  return (
    <>
      <div class="heading wraps">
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
        <Notice tone={outcome.warnings.length > 0 ? 'warning' : 'active'} title={outcome.title}>
          {outcome.warnings.map((warning) => (
            <p key={warning}>{warning}</p>
          ))}
        </Notice>
      )}
      {aside && (
        <Notice tone="active" title={`You have a draft that began from version ${kept.from}`}>
          <Link href={editorAddress(kind, name)}>Save or discard it</Link> to edit this version.
        </Notice>
      )}
      {draft && draft.after < latest && (
        <Notice tone="warning" title={`Version ${latest} was saved after this draft began`}>
          The draft does not have <Link href={editorAddress(kind, name, latest)}>its changes</Link>.
        </Notice>
      )}
      <Editor
        kind={kind}
        preset={preset}
        draft={draft ?? { name, content: content as Content, from: version, after: latest }}
        edited={!!draft}
        readOnly={!admin || aside}
        onEdit={edit}
        onDone={done}
        onRefused={reload}
      >
        {preset && <Versions preset={preset} shown={draft?.from ?? version} />}
      </Editor>
    </>
  );
}

function Saved({
  kind,
  name,
  version,
  admin,
}: {
  kind: PresetKind;
  name: string;
  version: string | null;
  admin: boolean;
}): JSX.Element {
  const preset = useResource<PresetView>(withQuery(presetPath(kind, name), { version }), { changedBy: () => false });
  return (
    <Loaded resource={preset} what={`the ${singular(kind)}`} level="h1">
      {(data) => <Workbench kind={kind} preset={data} pinned={version !== null} admin={admin} reload={preset.reload} />}
    </Loaded>
  );
}

export function EditorPage({ params, query, status }: PageProps): JSX.Element {
  const { kind, name } = params as { kind: PresetKind; name: string };
  const admin = status.caller.scope === 'admin';
  const version = query.get('version');
  useTitle(name || `New ${singular(kind)}`);
  return name ? (
    <Saved key={version} kind={kind} name={name} version={version} admin={admin} />
  ) : (
    <Workbench kind={kind} admin={admin} />
  );
}

import type { ComponentChildren, JSX } from 'preact';
import { useState } from 'preact/hooks';
import type { PresetView, Validation } from '../../api/schemas/library.js';
import type { PresetKind } from '../../contracts/library/presets.js';
import type { Migration } from '../../contracts/rules/migration.js';
import { useAction } from '../data/action.js';
import { post, withQuery } from '../data/client.js';
import { useDebouncedPost } from '../data/debounced-post.js';
import { useStore } from '../data/store.js';
import { Card } from '../ui/card.js';
import { Field } from '../ui/fields.js';
import { ErrorText } from '../ui/states.js';
import { ChecksForm } from './checks-form.js';
import { ContractForm } from './contract-form.js';
import { type Draft, draftsKept } from './drafts.js';
import { FaultList, focusFault, RAW_ID } from './fault-list.js';
import { FormContext, PresetField } from './preset-fields.js';
import { type Content, parseContent, type Path, withValue } from './preset-json.js';
import { presetPath } from './urls.js';

/** The result of a save or a migration, which the page shows as a notice. */
export interface Outcome {
  title: string;
  warnings: string[];
  saved?: { name: string; version: number };
}

interface Props {
  kind: PresetKind;
  /** The version that is loaded, unless the preset is new. */
  preset?: PresetView;
  draft: Draft;
  edited: boolean;
  readOnly: boolean;
  onEdit: (draft: Draft | undefined) => void;
  onDone: (outcome: Outcome) => void;
  /** Called when a save or a migration fails, since someone else may have saved a version meanwhile. */
  onRefused?: () => void;
  /** Shown in the side column. */
  children: ComponentChildren;
}

function RawJson({ draft, readOnly, onEdit, fault }: Props & { fault?: string }): JSX.Element {
  const text = draft.raw ?? JSON.stringify(draft.content, null, 2);
  const write = (raw: string): void => {
    const content = parseContent(raw);
    onEdit({ ...draft, raw, content: typeof content === 'string' ? draft.content : content });
  };
  const [open, setOpen] = useState(!!fault);
  return (
    <details class="card advanced" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>Advanced</summary>
      <Field id={RAW_ID} label="Raw JSON">
        <textarea
          id={RAW_ID}
          class="code"
          rows={16}
          spellcheck={false}
          value={text}
          readOnly={readOnly}
          aria-invalid={!!fault}
          aria-describedby="raw-fault"
          onInput={({ currentTarget }) => write(currentTarget.value)}
        />
        <p id="raw-fault" class="error small" role="status">
          {fault && `${fault} The form is locked until this is mended.`}
        </p>
        {fault && !readOnly && (
          <div class="actions">
            <button class="button" onClick={() => onEdit({ ...draft, raw: undefined })}>
              Go back to the form's JSON
            </button>
          </div>
        )}
      </Field>
    </details>
  );
}

export function Editor(props: Props): JSX.Element {
  const { kind, preset, draft, edited, readOnly, onEdit, onDone, onRefused, children } = props;
  const { content } = draft;
  const name = draft.name.trim().toLowerCase();
  const [tried, setTried] = useState(false);
  const { busy, error, run } = useAction();
  const kept = useStore(draftsKept);
  const validation = useDebouncedPost<Validation>(withQuery(`/v1/validate/${kind}`, { name }), content);
  const parsed = draft.raw === undefined ? content : parseContent(draft.raw);
  const unreadable = typeof parsed === 'string' ? parsed : undefined;
  const faults = validation.data?.faults ?? [];
  const latest = name === preset?.name ? (preset.versions[0]?.version ?? 0) : 0;
  const unchanged = !edited && preset?.version === latest;

  const notifyAndRethrow = (cause: unknown): never => {
    onRefused?.();
    throw cause;
  };
  /** Runs a save or a migration, or moves the focus to the first known fault. */
  const attempt = (work: () => Promise<Outcome>, obstacles: Validation['faults']): void => {
    setTried(true);
    if (unreadable) return focusFault('JSON');
    if (!validation.stale && obstacles[0]) return focusFault(obstacles[0].field);
    run(async () => {
      onDone(await work().catch(notifyAndRethrow));
      setTried(false);
    });
  };
  const save = async (): Promise<Outcome> => {
    if (!name) throw new Error('Give it a name first.');
    const saved = await post<PresetView & { warnings: string[] }>(`${presetPath(kind, name)}?after=${latest}`, content);
    return { title: `Saved as version ${saved.version}`, warnings: saved.warnings, saved };
  };
  const migrate = async (): Promise<Outcome> => {
    const result = await post<Migration & Pick<Outcome, 'saved'>>('/v1/rules/migrate', {
      contract: unchanged ? name : content,
    });
    const { saved, unmigrated, contract } = result;
    if (!saved) onEdit({ ...draft, content: contract, raw: undefined });
    const title = `Migrated to typed rules, ${saved ? `and saved as version ${saved.version}` : 'in the draft'}`;
    return { title, warnings: unmigrated.map(({ id, reason }) => `${id}: ${reason}`), saved };
  };
  const set = (path: Path, value: unknown): void =>
    onEdit({ ...draft, content: withValue(content, path, value) as Content, raw: undefined });

  const contentFaults = faults.filter(({ field }) => field !== 'name');
  const locked = readOnly || !!unreadable;
  const migrateButton = !locked && (
    <button class="button" aria-disabled={busy} onClick={() => attempt(migrate, contentFaults)}>
      Migrate to typed rules
    </button>
  );
  return (
    <FormContext.Provider value={{ content, set, faults, tried, readOnly: locked }}>
      <div class="columns editor">
        <div class="stack">
          {kind === 'contracts' ? <ContractForm migrate={migrateButton} /> : <ChecksForm at={[]} />}
          <RawJson {...props} fault={unreadable} />
        </div>
        <div class="stack">
          {!readOnly && (
            <Card title="Save" aside={edited && <span class="chip">Draft</span>}>
              <div class="stack">
                <PresetField
                  path={['name']}
                  label="Name"
                  blank={name === ''}
                  hint={preset ? 'Another name saves a copy.' : 'Runs ask for it by this.'}
                >
                  {(attributes) => (
                    <input
                      {...attributes}
                      class="code"
                      placeholder={kind === 'contracts' ? 'fix-and-prove' : 'node-ci'}
                      autocomplete="off"
                      spellcheck={false}
                      value={draft.name}
                      onInput={({ currentTarget }) => onEdit({ ...draft, name: currentTarget.value })}
                    />
                  )}
                </PresetField>
                <FaultList validation={validation} unreadable={unreadable} />
                <ErrorText error={error} />
                <div class="actions">
                  {edited && (
                    <button class="button" onClick={() => confirm('Discard this draft?') && onEdit(undefined)}>
                      Discard
                    </button>
                  )}
                  <button
                    class="button primary"
                    disabled={unchanged}
                    aria-disabled={busy}
                    onClick={() => attempt(save, faults)}
                  >
                    Save as version {latest + 1}
                  </button>
                </div>
                {edited && (
                  <p class={`small ${kept ? 'muted' : 'caution'}`}>
                    {kept
                      ? 'The draft stays in this browser until it is saved.'
                      : 'This browser cannot keep the draft, so a reload loses it.'}
                  </p>
                )}
              </div>
            </Card>
          )}
          {children}
        </div>
      </div>
    </FormContext.Provider>
  );
}

import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ImportView } from '../../api/schemas/library.js';
import { checkSourceSize, parseBundle, shareFetchError, shareJsonUrl } from '../../text/bundle-source.js';
import { importResult, singular, versionCount } from '../../text/presets.js';
import { constraintTags, MUST_BE_PUSHED } from '../../text/terms.js';
import { RuleOptions } from '../contract/rule-options.js';
import { useAction } from '../data/action.js';
import { post, request } from '../data/client.js';
import { humanize } from '../format.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { Card } from '../ui/card.js';
import { Checkbox, Field } from '../ui/fields.js';
import { EmptyState, Notice } from '../ui/states.js';
import { Visible } from '../ui/visible.js';
import { Commands } from './commands.js';

interface Pending {
  bundle: object;
  update: boolean;
  view: ImportView;
}

const FETCH_FAILED =
  'The browser could not fetch the link. Open it in a tab, download the bundle there, and choose that file here.';

/** The browser fetches a share itself, with no cookie, so that the server never requests a URL from a user. */
async function fetchShare(link: string): Promise<Blob> {
  const options = { credentials: 'omit', redirect: 'error', referrerPolicy: 'no-referrer' } as const;
  const response = await fetch(shareJsonUrl(link), { ...options, signal: AbortSignal.timeout(30_000) }).catch(() => {
    throw new Error(FETCH_FAILED);
  });
  if (!response.ok) throw shareFetchError(response.status);
  return response.blob();
}

const fetchExamples = async (): Promise<Blob> => (await request('/v1/library/examples')).blob();

function Preview({ view: { presets } }: { view: ImportView }): JSX.Element {
  return (
    <ul>
      {presets.map((preset) => (
        <li key={preset.kind + preset.from} class="item column">
          <p>
            <strong>
              {humanize(singular(preset.kind))} {preset.from}
            </strong>{' '}
            <span class={preset.added && preset.renamed ? 'caution' : 'muted'}>{importResult(preset)}</span>
          </p>
          {preset.constraints?.map((constraint) => (
            <div key={constraint.id} class="small">
              <p class="chips">
                <bdi>
                  <Visible text={constraint.description} />
                </bdi>{' '}
                {constraintTags(constraint).map((tag) => (
                  <code key={tag} class="chip">
                    {tag}
                  </code>
                ))}
              </p>
              <RuleOptions constraint={constraint} />
            </div>
          ))}
          {preset.require_pushed && <p class="small">{MUST_BE_PUSHED}</p>}
          {preset.commands.length > 0 ? (
            <Commands commands={preset.commands} />
          ) : (
            <p class="muted small">
              {preset.verifier ? `It runs the checks of ${preset.verifier}.` : 'It runs no commands.'}
            </p>
          )}
        </li>
      ))}
    </ul>
  );
}

function Importer({ examples }: { examples: boolean }): JSX.Element {
  const [link, setLink] = useState('');
  const [pending, setPending] = useState<Pending>();
  const { busy, error, run } = useAction();

  const submit = async (bundle: object, update: boolean, query: string): Promise<void> => {
    const view = await post<ImportView>(`/v1/library?update=${String(update)}&${query}`, bundle);
    setPending({ bundle, update, view });
  };
  const preview = (bundle: object, update: boolean): Promise<void> => submit(bundle, update, 'preview=true');
  const load = (source: () => Promise<Blob> | Blob): void =>
    run(async () => {
      setPending(undefined);
      const blob = await source();
      checkSourceSize(blob.size);
      await preview(parseBundle(new Uint8Array(await blob.arrayBuffer())), false);
    });
  const apply = async ({ bundle, update, view }: Pending): Promise<void> => {
    try {
      await submit(bundle, update, `plan=${view.plan}`);
    } catch (failure) {
      await preview(bundle, update);
      throw failure;
    }
  };
  useEffect(() => void (examples && load(fetchExamples)), []);

  const onSubmit = (event: Event): void => {
    event.preventDefault();
    load(() => fetchShare(link));
  };
  const onFile = ({ currentTarget }: { currentTarget: HTMLInputElement }): void => {
    const file = currentTarget.files?.[0];
    if (file) load(() => file);
  };

  const examplesButton = (
    <button class="button" onClick={() => load(fetchExamples)}>
      Use the examples
    </button>
  );

  if (pending?.view.applied) {
    return (
      <Notice tone="active" title={`Imported ${versionCount(pending.view.added)}`}>
        <Link href="/library">See the library</Link>
      </Notice>
    );
  }
  return (
    <>
      <Card title="Source" aside={examplesButton}>
        <form class="fields" onSubmit={onSubmit}>
          <Field id="bundle-file" label="A bundle's file">
            {/* A click clears the input, so that a corrected file of the same name is read again. */}
            <input
              id="bundle-file"
              type="file"
              accept=".json,application/json"
              onClick={({ currentTarget }) => (currentTarget.value = '')}
              onChange={onFile}
            />
          </Field>
          <Field id="bundle-link" label="Or a share's link" class="wide">
            <input
              id="bundle-link"
              placeholder="https://oz.example.com/s/…"
              autocomplete="off"
              value={link}
              onInput={({ currentTarget }) => setLink(currentTarget.value)}
            />
          </Field>
          <button class="button" aria-disabled={busy}>
            Preview
          </button>
        </form>
      </Card>
      {error && (
        <Notice tone="danger" title="Nothing was imported">
          {error}
        </Notice>
      )}
      {pending && (
        <Card
          title="What it brings in"
          aside={<span class="muted small">Runs that use these presets will run these commands</span>}
          flush
        >
          <Preview view={pending.view} />
          {pending.view.effects.length > 0 && (
            <Notice tone="warning" title="This changes what is in use" paragraphs={pending.view.effects} />
          )}
          <div class="item centred wraps">
            <div>
              {(pending.update || pending.view.presets.some(({ renamed }) => renamed)) && (
                <Checkbox
                  label="Rename nothing: add them as the latest versions of the names here"
                  checked={pending.update}
                  onChange={() => run(() => preview(pending.bundle, !pending.update))}
                />
              )}
            </div>
            {pending.view.added === 0 ? (
              <p role="status">There is nothing new to import.</p>
            ) : (
              <button class="button primary" aria-disabled={busy} onClick={() => run(() => apply(pending))}>
                Import {versionCount(pending.view.added)}
              </button>
            )}
          </div>
        </Card>
      )}
    </>
  );
}

export function ImportPage({ query, status }: PageProps): JSX.Element {
  useTitle('Import');
  if (status.caller.scope !== 'admin')
    return <EmptyState icon="info" title="Importing needs an admin's token" level="h1" />;
  return (
    <>
      <div>
        <Link class="small" href="/library">
          Library
        </Link>
        <h1>Import</h1>
      </div>
      <Importer examples={query.has('examples')} />
    </>
  );
}

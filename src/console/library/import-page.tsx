import type { JSX } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { ImportView } from '../../api/schemas/library.js';
import { checkSourceSize, parseBundle, shareFetchError, shareJsonUrl } from '../../text/bundle-source.js';
import { importResult, versionCount } from '../../text/presets.js';
import { useAction } from '../data/action.js';
import { request } from '../data/client.js';
import { words } from '../format.js';
import { Link, type PageProps, useTitle } from '../router.js';
import { Card } from '../ui/card.js';
import { Blank, Notice } from '../ui/states.js';
import { singular } from './addresses.js';
import { post } from './answers.js';
import { Commands } from './commands.js';

interface Pending {
  bundle: object;
  update: boolean;
  view: ImportView;
}

const UNREACHED =
  'The browser could not fetch the link. Open it in a tab, download the bundle there, and choose that file here.';

/** The browser fetches it, with no cookie, so the server is never asked to. */
async function fetchShare(link: string): Promise<Blob> {
  const options = { credentials: 'omit', redirect: 'error', referrerPolicy: 'no-referrer' } as const;
  const response = await fetch(shareJsonUrl(link), { ...options, signal: AbortSignal.timeout(30_000) }).catch(() => {
    throw new Error(UNREACHED);
  });
  if (!response.ok) throw shareFetchError(response.status);
  return response.blob();
}

const fetchExamples = async (): Promise<Blob> => (await request('/v1/library/examples')).blob();

function Preview({ view: { presets } }: { view: ImportView }): JSX.Element {
  return (
    <ul>
      {presets.map((preset) => (
        <li key={preset.kind + preset.from} class="item placement">
          <p>
            <strong>
              {words(singular(preset.kind))} {preset.from}
            </strong>{' '}
            <span class={preset.added && preset.renamed ? 'caution' : 'muted'}>{importResult(preset)}</span>
          </p>
          {preset.commands.length > 0 ? (
            <Commands checks={preset.commands} />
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

  const preview = async (bundle: object, update: boolean): Promise<void> =>
    setPending({
      bundle,
      update,
      view: await post<ImportView>(`/v1/library?preview=true&update=${String(update)}`, bundle),
    });
  const load = (source: () => Promise<Blob> | Blob): void =>
    run(async () => {
      setPending(undefined);
      const blob = await source();
      checkSourceSize(blob.size);
      await preview(parseBundle(new Uint8Array(await blob.arrayBuffer())), false);
    });
  const apply = async ({ bundle, update, view }: Pending): Promise<void> => {
    try {
      const path = `/v1/library?update=${String(update)}&plan=${view.plan}`;
      setPending({ bundle, update, view: await post<ImportView>(path, bundle) });
    } catch (refusal) {
      await preview(bundle, update);
      throw refusal;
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

  if (pending?.view.applied) {
    return (
      <Notice tone="active" title={`Imported ${versionCount(pending.view.added)}`}>
        <Link href="/library">See the library</Link>
      </Notice>
    );
  }
  return (
    <>
      <Card
        title="Source"
        aside={
          <button class="button" onClick={() => load(fetchExamples)}>
            Use the examples
          </button>
        }
      >
        <form class="fields" onSubmit={onSubmit}>
          <div class="field">
            <label for="bundle-file">A bundle's file</label>
            {/* Emptied first, so that a mended file of the same name is read again. */}
            <input
              id="bundle-file"
              type="file"
              accept=".json,application/json"
              onClick={({ currentTarget }) => (currentTarget.value = '')}
              onChange={onFile}
            />
          </div>
          <div class="field wide">
            <label for="bundle-link">Or a share's link</label>
            <input
              id="bundle-link"
              placeholder="https://oz.example.com/s/…"
              autocomplete="off"
              value={link}
              onInput={({ currentTarget }) => setLink(currentTarget.value)}
            />
          </div>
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
            <Notice tone="warning" title="This changes what is in use">
              {pending.view.effects.map((effect) => (
                <p key={effect}>{effect}</p>
              ))}
            </Notice>
          )}
          <div class="item level wraps">
            <div>
              {(pending.update || pending.view.presets.some(({ renamed }) => renamed)) && (
                <label class="toggle">
                  <input
                    type="checkbox"
                    checked={pending.update}
                    onChange={() => run(() => preview(pending.bundle, !pending.update))}
                  />
                  Rename nothing: add them as the latest versions of the names here
                </label>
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
  if (status.caller.scope !== 'admin') return <Blank icon="info" title="Importing needs an admin's token" level="h1" />;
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

import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Document } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { runPath, withQuery } from '../data/client.js';
import { useResource } from '../data/resource.js';
import { formatBytes } from '../format.js';
import { hereWith, Link, navigate, type PageProps, runAddress, useTitle } from '../router.js';
import { CopyButton } from '../ui/copy.js';
import { titleOf } from '../ui/run-status.js';
import { Blank, Loaded, Notice } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { useDocuments } from './documents.js';
import { Markdown } from './markdown.js';

type Full = Document & { content: string };

function Content({ content }: Full): JSX.Element {
  const article = useRef<HTMLElement>(null);
  // The browser looked for the address's anchor before there was a document.
  useEffect(() => {
    const headings = [...(article.current?.querySelectorAll('[id]') ?? [])];
    const wanted = location.hash.slice(1).toLowerCase();
    headings.find(({ id }) => encodeURIComponent(id).toLowerCase() === wanted)?.scrollIntoView();
  }, []);
  return (
    <article class="card document" ref={article}>
      <Markdown source={content} level={2} anchors />
    </article>
  );
}

function Revisions({ shown, current }: { shown: number; current: number }): JSX.Element {
  const choose = (chosen: string): void => navigate(hereWith({ revision: Number(chosen) === current ? null : chosen }));
  return (
    <select aria-label="Revision" value={shown} onChange={({ currentTarget }) => choose(currentTarget.value)}>
      {Array.from({ length: current }, (_, index) => (
        <option key={current - index} value={current - index}>
          Revision {current - index}
          {index === 0 && ' (current)'}
        </option>
      ))}
    </select>
  );
}

function Shown({ runId, found }: { runId: string; found: Full }): JSX.Element {
  const run = useResource<Run>(runPath(runId), { changedBy: () => false, poll: () => Infinity }).data;
  const listed = useDocuments(runId).data?.documents.find(({ key }) => key === found.key);
  const current = Math.max(listed?.revision ?? 0, found.revision);
  return (
    <>
      <div class="run-header">
        <div>
          <nav class="muted small" aria-label="Breadcrumb">
            <Link href="/runs">Runs</Link> /{' '}
            <Link href={runAddress(runId)}>
              <bdi>{run ? titleOf(run) : runId.slice(0, 8)}</bdi>
            </Link>
          </nav>
          <h1>{found.key}</h1>
          <div class="run-summary">
            <span>
              Saved <Ago at={found.saved_at} />
            </span>
            <span>{formatBytes(found.size)}</span>
            <CopyButton text={found.content} what="the Markdown" />
          </div>
        </div>
        <Revisions shown={found.revision} current={current} />
      </div>
      {found.revision < current && (
        <Notice tone="active" title="This is an earlier revision">
          <Link href={hereWith({ revision: null })}>See the current one</Link>
        </Notice>
      )}
      <Content {...found} />
    </>
  );
}

/** Where a document's canonical link leads. */
export function DocumentPage({ params: { runId = '', key = '' }, query }: PageProps): JSX.Element {
  useTitle(key);
  const path = runPath(runId, `/documents/${encodeURIComponent(key)}`);
  const resource = useResource<Full>(withQuery(path, { revision: query.get('revision') }), {
    changedBy: ({ run_id, type }) => run_id === runId && type === 'document_saved',
    poll: () => Infinity,
  });
  if (resource.error?.status === 404) {
    return (
      <Blank icon="search" title="Document not found" level="h1">
        <p>{resource.error.message}</p>
        <Link href={runAddress(runId)}>See the run</Link>
      </Blank>
    );
  }
  return (
    <Loaded resource={resource} what="the document" level="h1">
      {(found) => <Shown runId={runId} found={found} />}
    </Loaded>
  );
}

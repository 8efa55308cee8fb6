import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Document } from '../../api/schemas/contract.js';
import type { Run } from '../../api/schemas/run.js';
import { runPath, withQuery } from '../data/client.js';
import { FETCH_ONCE, useResource } from '../data/resource.js';
import { formatSize } from '../../text/size.js';
import { Link, navigate, type PageProps, runUrl, useTitle, withQueryChanges } from '../router.js';
import { CopyButton } from '../ui/copy.js';
import { type Option, Select } from '../ui/fields.js';
import { titleOf } from '../ui/run-status.js';
import { Loaded, Notice } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { useDocuments } from './documents.js';
import { Markdown } from './markdown.js';

type FullDocument = Document & { content: string };

function Content({ content }: FullDocument): JSX.Element {
  const article = useRef<HTMLElement>(null);
  // The browser looked for the URL's anchor before the document had loaded, so the scroll is done here.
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
  const choose = (chosen: string): void =>
    navigate(withQueryChanges({ revision: Number(chosen) === current ? null : chosen }));
  const options = Array.from({ length: current }, (_, index): Option => {
    const revision = current - index;
    return [`${revision}`, `Revision ${revision}${index === 0 ? ' (current)' : ''}`];
  });
  return <Select aria-label="Revision" value={`${shown}`} options={options} onChoose={choose} />;
}

function DocumentView({ runId, found }: { runId: string; found: FullDocument }): JSX.Element {
  const run = useResource<Run>(runPath(runId), FETCH_ONCE).data;
  const listed = useDocuments(runId).data?.documents.find(({ key }) => key === found.key);
  const current = Math.max(listed?.revision ?? 0, found.revision);
  return (
    <>
      <div class="run-header spread">
        <div>
          <nav class="muted small" aria-label="Breadcrumb">
            <Link href="/runs">Runs</Link> /{' '}
            <Link href={runUrl(runId)}>
              <bdi>{run ? titleOf(run) : runId.slice(0, 8)}</bdi>
            </Link>
          </nav>
          <h1>{found.key}</h1>
          <div class="run-summary inline wraps muted">
            <span>
              Saved <Ago at={found.saved_at} />
            </span>
            <span>{formatSize(found.size)}</span>
            <CopyButton text={found.content} what="the Markdown" />
          </div>
        </div>
        <Revisions shown={found.revision} current={current} />
      </div>
      {found.revision < current && (
        <Notice tone="active" title="This is an earlier revision">
          <Link href={withQueryChanges({ revision: null })}>See the current one</Link>
        </Notice>
      )}
      <Content {...found} />
    </>
  );
}

export function DocumentPage({ params: { runId = '', key = '' }, query }: PageProps): JSX.Element {
  useTitle(key);
  const path = runPath(runId, `/documents/${encodeURIComponent(key)}`);
  const resource = useResource<FullDocument>(withQuery(path, { revision: query.get('revision') }), {
    changedBy: ({ run_id, type }) => run_id === runId && type === 'document_saved',
    poll: () => Infinity,
  });
  const notFound = { title: 'Document not found', link: <Link href={runUrl(runId)}>See the run</Link> };
  return (
    <Loaded resource={resource} what="the document" level="h1" notFound={notFound}>
      {(found) => <DocumentView runId={runId} found={found} />}
    </Loaded>
  );
}

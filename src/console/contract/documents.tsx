import type { JSX } from 'preact';
import type { Document } from '../../api/schemas/contract.js';
import { runPath } from '../data/client.js';
import { type Resource, useResource } from '../data/resource.js';
import { plural } from '../format.js';
import { Link, runUrl } from '../router.js';
import type { SectionProps } from '../run/section-props.js';
import { Card } from '../ui/card.js';
import { Ago } from '../ui/time.js';

export function useDocuments(runId: string): Resource<{ documents: Document[] }> {
  return useResource(runPath(runId, '/documents'), {
    changedBy: ({ run_id, type }) => run_id === runId && type === 'document_saved',
  });
}

export function Documents({ run }: SectionProps): JSX.Element | null {
  const documents = useDocuments(run.run_id).data?.documents ?? [];
  if (documents.length === 0) return null;
  return (
    <Card title="Documents" flush>
      <ul class="link-list divided">
        {documents.map(({ key, revision, saved_at }) => (
          <li key={key}>
            <Link class="clickable" href={`${runUrl(run.run_id)}/documents/${key}`}>
              <strong>{key}</strong>
              <span class="muted small number">
                {plural(revision, 'revision')} · <Ago at={saved_at} />
              </span>
            </Link>
          </li>
        ))}
      </ul>
    </Card>
  );
}

import type { JSX } from 'preact';
import type { Document } from '../../api/contract-view.js';
import { runPath } from '../data/client.js';
import { useResource } from '../data/resource.js';
import type { PageProps } from '../router.js';
import { Loaded } from '../ui/states.js';

export function DocumentPage({ params: { runId = '', key = '' } }: PageProps): JSX.Element {
  const resource = useResource<Document & { content: string }>(runPath(runId, `/documents/${encodeURIComponent(key)}`));
  return (
    <Loaded resource={resource} what="the document" level="h1">
      {({ content }) => <pre>{content}</pre>}
    </Loaded>
  );
}

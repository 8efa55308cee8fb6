import type { JSX } from 'preact';
import { useContext } from 'preact/hooks';
import { Badge } from '../ui/badge.js';
import { Card } from '../ui/card.js';
import { ContractContext } from './context.js';
import { Markdown } from './markdown.js';

const SOURCES = {
  finish_task: 'From the agent',
  warp: 'As Warp shows it',
  runtime: "From the runtime, in the agent's place",
};

export function Handoff(): JSX.Element | null {
  const handoff = useContext(ContractContext).state?.data?.handoff;
  if (!handoff) return null;
  const aside = (
    <span class="muted small">
      {SOURCES[handoff.source]} <Badge is={handoff.status} />
    </span>
  );
  return (
    <Card title="Handoff" aside={aside}>
      {handoff.summary.trim() ? (
        <Markdown source={handoff.summary} level={3} anchors breaks />
      ) : (
        <p class="muted">It has no summary.</p>
      )}
    </Card>
  );
}

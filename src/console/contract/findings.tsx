import type { JSX } from 'preact';
import type { VerificationView } from '../../api/schemas/contract.js';
import { Badge } from '../ui/badge.js';

type Finding = VerificationView['rules'][number];

const ENFORCERS: Record<Finding['enforced_by'][number], string> = {
  container: 'the container',
  hooks: 'hooks',
  verification: 'verification',
};

export function Reasons({ reasons }: Pick<VerificationView, 'reasons'>): JSX.Element {
  return (
    <ul class="reasons">
      {reasons.map(({ message }, index) => (
        <li key={index}>{message}</li>
      ))}
    </ul>
  );
}

export function RuleBadge({ findings }: { findings: Finding[] }): JSX.Element {
  if (findings.length === 0) return <Badge is="unproven" />;
  if (findings.some(({ violated }) => violated)) return <Badge is="broken" />;
  return <Badge is={findings.every(({ enforced_by }) => enforced_by.length > 0) ? 'enforced' : 'not_enforced'} />;
}

export function Enforcement({ rule, enforced_by, detail }: Finding): JSX.Element {
  const enforcers = new Intl.ListFormat('en').format(enforced_by.map((each) => ENFORCERS[each]));
  return (
    <p class="muted small">
      {rule && <code class="chip">{rule}</code>} {enforcers ? `Enforced by ${enforcers}.` : 'Nothing enforced it.'}{' '}
      {detail}
    </p>
  );
}

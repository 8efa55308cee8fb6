import type { ComponentChildren, JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { RunContract, VerificationView } from '../../api/schemas/contract.js';
import { plural } from '../format.js';
import { Card, Facts } from '../ui/card.js';
import { Id } from '../ui/copy.js';
import { Loaded } from '../ui/states.js';
import { Badge } from './badges.js';
import { Enforcement, RuleBadge } from './findings.js';
import { Standing } from './standing.js';

function Terms({
  title,
  rows,
}: {
  title: string;
  rows: [badge: JSX.Element, ComponentChildren][];
}): JSX.Element | null {
  if (rows.length === 0) return null;
  return (
    <div>
      <h3 class="muted small">{title}</h3>
      <ul class="terms">
        {rows.map(([badge, content], index) => (
          <li key={index}>
            {badge}
            <div>{content}</div>
          </li>
        ))}
      </ul>
    </div>
  );
}

function Particulars({ contract, cost_usd, harness, hooks, turn, refusals, source, digest }: RunContract): JSX.Element {
  const spent = cost_usd === null ? '' : `, of which $${cost_usd.toFixed(2)} is spent`;
  return (
    <Facts
      class="facts particulars"
      facts={[
        ['Handoff', contract.require_handoff ? 'Required' : 'Not required'],
        ['Budget', contract.budget_usd && `$${contract.budget_usd}${spent}`],
        ['Harness', `${harness}, ${hooks.length > 0 ? 'whose hooks have fired' : 'with no hook fired'}`],
        ['Turn', `${turn}, with ${plural(refusals, 'refusal')}`],
        ['Source', source === 'contract' ? 'The dispatch' : <code>{source}</code>],
        ['Digest', <Id id={digest} shown={digest.slice(0, 19)} what="the contract's digest" />],
      ]}
    />
  );
}

function Written({ standing, latest }: { standing: RunContract; latest?: VerificationView }): JSX.Element {
  const { contract, criteria, rules } = standing;
  return (
    <div class="stack">
      <div>
        <strong>{contract.title}</strong>
        <p class="objective" dir="auto">
          {contract.objective}
        </p>
      </div>
      <Terms
        title="Criteria"
        rows={criteria.map(({ status, description, check }) => [
          <Badge is={status} />,
          <>
            {description}{' '}
            <span class="muted small">
              {check ? (
                <>
                  checked by <code>{check}</code>
                </>
              ) : (
                'with no check to prove it'
              )}
            </span>
          </>,
        ])}
      />
      <Terms
        title="Checks"
        rows={contract.verifier.checks.map(({ id, command, required, timeout }) => [
          <Badge is={latest?.checks.find((check) => check.id === id)?.status ?? 'not_run'} />,
          <>
            {id}{' '}
            <span class="muted small">
              {required ? 'required' : 'optional'}, at most {timeout}
            </span>
            <pre class="muted">{command}</pre>
          </>,
        ])}
      />
      <Terms
        title="Constraints"
        rows={contract.constraints.map(({ id, description, hard, rule, allow_hosts }) => {
          const findings = rules.filter(({ constraint }) => constraint === id);
          return [
            hard ? <RuleBadge findings={findings} /> : <Badge is="advice" />,
            <>
              {description} {findings.length === 0 && rule && <code class="chip">{rule}</code>}
              {!hard && <p class="muted small">The agent is told of it, and nothing enforces it.</p>}
              {findings.map((finding) => (
                <Enforcement key={finding.rule} {...finding} />
              ))}
              {allow_hosts && <p class="muted small">Also allowed: {allow_hosts.join(', ')}</p>}
            </>,
          ];
        })}
      />
      <Particulars {...standing} />
    </div>
  );
}

export function Contract(): JSX.Element | null {
  const { standing, history } = useContext(Standing);
  if (!standing) return null;
  const latest = history?.data?.verifications.findLast(({ kind }) => kind === 'verification');
  return (
    <Card title="Contract">
      <Loaded resource={standing} what="the contract">
        {(data) => <Written standing={data} latest={latest} />}
      </Loaded>
    </Card>
  );
}

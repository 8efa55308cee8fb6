import type { ComponentChildren, JSX } from 'preact';
import { useContext } from 'preact/hooks';
import type { RunContract, VerificationView } from '../../api/schemas/contract.js';
import { describeHarness } from '../../text/contracts.js';
import { MUST_BE_PUSHED } from '../../text/terms.js';
import { plural } from '../format.js';
import { Badge } from '../ui/badge.js';
import { Facts, ResourceCard } from '../ui/card.js';
import { Id } from '../ui/copy.js';
import { Literal, Visible } from '../ui/visible.js';
import { ContractContext } from './context.js';
import { Enforcement, RuleBadge } from './findings.js';
import { RuleOptions } from './rule-options.js';

type Row = [badge: JSX.Element, content: ComponentChildren];

function BadgeList({ title, rows }: { title: string; rows: Row[] }): JSX.Element | null {
  if (rows.length === 0) return null;
  return (
    <div>
      <h3 class="muted small">{title}</h3>
      <ul class="badge-list">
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

function ContractFacts(state: RunContract): JSX.Element {
  const { contract, cost_usd, turn, refusals, source, digest } = state;
  const spent = cost_usd === null ? '' : `, of which $${cost_usd.toFixed(2)} is spent`;
  return (
    <Facts
      class="contract-facts"
      facts={[
        ['Handoff', contract.require_handoff ? 'Required' : 'Not required'],
        ['Delivery', contract.require_pushed && MUST_BE_PUSHED],
        ['Budget', contract.budget_usd && `$${contract.budget_usd}${spent}`],
        ['Harness', describeHarness(state)],
        ['Turn', `${turn}, with ${plural(refusals, 'refusal')}`],
        ['Source', source === 'contract' ? 'The dispatch' : <code>{source}</code>],
        ['Digest', <Id id={digest} shown={digest.slice(0, 19)} what="the contract's digest" />],
      ]}
    />
  );
}

function ContractBody({ state, latest }: { state: RunContract; latest?: VerificationView }): JSX.Element {
  const { contract, criteria, rules } = state;
  return (
    <div class="stack">
      <div>
        <strong>{contract.title}</strong>
        <p class="objective" dir="auto">
          {contract.objective}
        </p>
      </div>
      <BadgeList
        title="Criteria"
        rows={criteria.map(({ status, description, check }) => [
          <Badge is={status} />,
          <>
            {description}{' '}
            <span class="muted small">
              {check ? 'checked by ' : 'with no check to prove it'}
              {check && <code>{check}</code>}
            </span>
          </>,
        ])}
      />
      {contract.verifier.setup && (
        <div>
          <h3 class="muted small">Set-up, for a sandbox that lacks what the agent installed</h3>
          <pre class="muted">
            <Visible text={contract.verifier.setup} />
          </pre>
        </div>
      )}
      <BadgeList
        title="Checks"
        rows={contract.verifier.checks.map(({ id, command, cwd, required, timeout }) => [
          <Badge is={latest?.checks.find((check) => check.id === id)?.status ?? 'not_run'} />,
          <>
            {id}{' '}
            <span class="muted small">
              {required ? 'required' : 'optional'}, at most {timeout}
              {cwd && (
                <>
                  , in <Literal text={cwd} />
                </>
              )}
            </span>
            <pre class="muted">
              <Visible text={command} />
            </pre>
          </>,
        ])}
      />
      <BadgeList
        title="Constraints"
        rows={contract.constraints.map(({ id, description, hard, rule, ...options }) => {
          const findings = rules.filter(({ constraint }) => constraint === id);
          return [
            hard ? <RuleBadge findings={findings} /> : <Badge is="advice" />,
            <>
              {description} <code class="muted">{id}</code>{' '}
              {findings.length === 0 && rule && <code class="chip">{rule}</code>}
              {!hard && <p class="muted small">The agent is told of it, and nothing enforces it.</p>}
              {findings.map((finding) => (
                <Enforcement key={finding.rule} {...finding} />
              ))}
              <RuleOptions constraint={options} />
            </>,
          ];
        })}
      />
      <ContractFacts {...state} />
    </div>
  );
}

export function Contract(): JSX.Element | null {
  const { state, history } = useContext(ContractContext);
  if (!state) return null;
  const latest = history?.data?.verifications.findLast(({ kind }) => kind === 'verification');
  return (
    <ResourceCard title="Contract" resource={state} what="the contract">
      {(data) => <ContractBody state={data} latest={latest} />}
    </ResourceCard>
  );
}

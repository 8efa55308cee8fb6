import type { JSX } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import type { VerificationView } from '../../api/schemas/contract.js';
import { describeFolder, FILES_KEPT_CHANGING, shortDigest, TRIGGERS } from '../../text/contracts.js';
import { visibleLine } from '../../text/visible.js';
import { formatDuration, humanize } from '../format.js';
import { AnsiParser } from '../log/ansi.js';
import { Badge } from '../ui/badge.js';
import { ResourceCard } from '../ui/card.js';
import { Ago } from '../ui/time.js';
import { Visible } from '../ui/visible.js';
import { ContractContext } from './context.js';
import { Enforcement, Reasons } from './findings.js';

function describeTrigger({ kind, trigger, result, by, based_on }: VerificationView): string {
  if (kind === 'diagnostic') return `#${based_on} graded again by ${by}: ${result}. This changes no verdict`;
  return kind === 'waiver' ? `By ${by}` : humanize(TRIGGERS[trigger]) + (by ? `, by ${by}` : '');
}

function Check(check: VerificationView['checks'][number]): JSX.Element {
  const { id, required, status, exit_code, duration_ms, cause, output, cwd, note } = check;
  const spans = useMemo(() => new AnsiParser().parse(output.trimEnd()), [output]);
  const facts = [
    !required && 'optional',
    cwd && `in ${visibleLine(describeFolder(cwd))}`,
    exit_code !== null && `exit code ${exit_code}`,
    status !== 'not_run' && formatDuration(duration_ms),
    !output.trim() && 'no output',
    cause,
  ];
  return (
    <div>
      <Badge is={status} /> <strong>{id}</strong> <span class="muted small">{facts.filter(Boolean).join(' · ')}</span>
      {note && (
        <p class="caution small">
          <Visible text={note} />
        </p>
      )}
      {output.trim() && (
        <div class="output" tabIndex={0} role="group" aria-label={`Output of ${id}`}>
          <pre>
            {spans.map(({ text, color }, index) => (
              <span key={index} style={{ color }}>
                {text}
              </span>
            ))}
          </pre>
        </div>
      )}
    </div>
  );
}

function Evidence(entry: VerificationView): JSX.Element {
  const { kind, reason, reasons, checks, rules, handoff, based_on } = entry;
  return (
    <div class="evidence grid">
      {reason && <q>{reason}</q>}
      {entry.result === 'pending' && <p>{FILES_KEPT_CHANGING}</p>}
      {reasons.length > 0 && <Reasons reasons={reasons} />}
      {kind === 'verification' && based_on !== null && checks.length > 0 && (
        <p class="muted small">The work had not changed, so the checks of #{based_on} still held.</p>
      )}
      {checks.map((check) => (
        <Check key={check.id} {...check} />
      ))}
      {rules.map((finding, index) => (
        <Enforcement key={index} {...finding} />
      ))}
      {handoff && (
        <div>
          <span class="muted small">The {handoff.status} handoff that was judged</span>
          <pre class="judged" tabIndex={0}>
            {handoff.summary}
          </pre>
        </div>
      )}
      <p class="muted small">
        Turn {entry.turn} · contract <code title={entry.contract_digest}>{shortDigest(entry.contract_digest)}</code> ·
        grader {entry.grader_version}
      </p>
    </div>
  );
}

function HistoryEntry({ entry, startsOpen }: { entry: VerificationView; startsOpen: boolean }): JSX.Element {
  const [open, setOpen] = useState(startsOpen);
  return (
    <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="clickable">
        <Badge is={entry.kind === 'diagnostic' ? 'diagnostic' : entry.result} />
        <span>{describeTrigger(entry)}</span>
        <span class="muted small number">
          #{entry.id} · <Ago at={entry.at} />
        </span>
      </summary>
      {open && <Evidence {...entry} />}
    </details>
  );
}

/** Newest first. The entry that says why a run is blocked starts open. */
export function History(): JSX.Element | null {
  const { history } = useContext(ContractContext);
  if (!history) return null;
  const latest = history.data?.verifications.findLast(({ kind }) => kind !== 'diagnostic');
  const order = <span class="muted small">Newest first</span>;
  return (
    <ResourceCard title="History" aside={order} flush resource={history} what="the history">
      {({ verifications }) =>
        verifications.length === 0 ? (
          <p class="card-body muted">Nothing has been verified yet.</p>
        ) : (
          <ol class="history divided">
            {verifications.toReversed().map((entry) => (
              <li key={entry.id}>
                <HistoryEntry entry={entry} startsOpen={entry === latest && entry.result === 'blocked'} />
              </li>
            ))}
          </ol>
        )
      }
    </ResourceCard>
  );
}

import type { JSX } from 'preact';
import { useContext, useMemo, useState } from 'preact/hooks';
import type { VerificationView } from '../../api/schemas/contract.js';
import { formatDuration } from '../format.js';
import { Painter } from '../log/ansi.js';
import { Card } from '../ui/card.js';
import { Loaded } from '../ui/states.js';
import { Ago } from '../ui/time.js';
import { Badge } from './badges.js';
import { Enforcement, Reasons } from './findings.js';
import { Standing } from './standing.js';

const TRIGGERS: Record<VerificationView['trigger'], string> = {
  finish_task: 'At finish-task',
  stop: 'When the agent tried to stop',
  turn_end: 'At the end of a turn',
  exit: 'After the exit',
  request: 'On request',
};

function occasionOf({ kind, trigger, result, by, based_on }: VerificationView): string {
  if (kind === 'diagnostic') return `#${based_on} graded again by ${by}: ${result}. This changes no verdict`;
  return kind === 'waiver' ? `By ${by}` : TRIGGERS[trigger] + (by ? `, by ${by}` : '');
}

function Check({
  id,
  required,
  status,
  exit_code,
  duration_ms,
  cause,
  output,
}: VerificationView['checks'][number]): JSX.Element {
  const spans = useMemo(() => new Painter().paint(output.trimEnd()), [output]);
  const facts = [
    !required && 'optional',
    exit_code !== null && `exit code ${exit_code}`,
    status !== 'not_run' && formatDuration(duration_ms),
    !output.trim() && 'no output',
    cause,
  ];
  return (
    <div>
      <Badge is={status} /> <strong>{id}</strong> <span class="muted small">{facts.filter(Boolean).join(' · ')}</span>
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
    <div class="evidence">
      {reason && <q>{reason}</q>}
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
        Turn {entry.turn} · contract <code title={entry.contract_digest}>{entry.contract_digest.slice(7, 19)}</code> ·
        grader {entry.grader_version}
      </p>
    </div>
  );
}

function Entry({ entry, telling }: { entry: VerificationView; telling: boolean }): JSX.Element {
  const [open, setOpen] = useState(telling);
  return (
    <details open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Badge is={entry.kind === 'diagnostic' ? 'diagnostic' : entry.result} />
        <span>{occasionOf(entry)}</span>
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
  const { history } = useContext(Standing);
  if (!history) return null;
  const latest = history.data?.verifications.findLast(({ kind }) => kind !== 'diagnostic');
  return (
    <Card title="History" aside={<span class="muted small">Newest first</span>} flush>
      <Loaded resource={history} what="the history">
        {({ verifications }) =>
          verifications.length === 0 ? (
            <p class="card-body muted">Nothing has been verified yet.</p>
          ) : (
            <ol class="history">
              {verifications.toReversed().map((entry) => (
                <li key={entry.id}>
                  <Entry entry={entry} telling={entry === latest && entry.result === 'blocked'} />
                </li>
              ))}
            </ol>
          )
        }
      </Loaded>
    </Card>
  );
}

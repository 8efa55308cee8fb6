import type { VerificationView } from '../../api/schemas/contract.js';
import { describeFolder, FILES_KEPT_CHANGING, shortDigest, TRIGGERS } from '../../text/contracts.js';
import { duration } from '../../text/duration.js';
import { oneLine } from './control-characters.js';
import { ago, styledVerdict } from './format.js';
import { indented, styled } from './layout.js';

type Check = VerificationView['checks'][number];

export function describeTrigger({ kind, trigger, by, based_on, reason }: VerificationView): string {
  const who = by ? ` by ${oneLine(by)}` : '';
  if (kind === 'diagnostic') return `diagnostic: #${based_on} graded again${who}, which changes no verdict`;
  return kind === 'waiver' ? `${who.trim()}: ${oneLine(reason ?? '')}` : TRIGGERS[trigger] + who;
}

export function checkResult({ status, exit_code, duration_ms, cause }: Check): string {
  if (status === 'not_run') return styled('yellow', 'not run');
  const how = status === 'failed' && !cause ? ` with exit code ${exit_code}` : '';
  return `${styled(status === 'passed' ? 'green' : 'red', status)}${how} in ${duration(duration_ms)}`;
}

export function enforcement({ rule, enforced_by, violated, detail }: VerificationView['rules'][number]): string {
  const by = enforced_by.length > 0 ? `enforced by ${enforced_by.join(', ')}` : 'not enforced';
  return oneLine(`${rule ?? 'no rule'}: ${by}${violated ? ', and broken' : ''}. ${detail}`);
}

export function handoffHeading({ status, source }: NonNullable<VerificationView['handoff']>): string {
  const from = { finish_task: "from the agent's finish-task", warp: 'as Warp shows it', runtime: 'from the runtime' };
  return `${status}, ${from[source]}`;
}

/** Follows a check's command, and says where it starts. */
export function inFolder(cwd: string | null | undefined): string {
  return cwd ? `  (in ${oneLine(describeFolder(cwd))})` : '';
}

function checkLines(check: Check, tail: number): string[] {
  const { id, required, command, cause, output, cwd, note } = check;
  const lines = output.trim() ? output.trimEnd().split('\n') : [];
  const hidden = Math.max(lines.length - tail, 0);
  return [
    `  Check ${id}${required ? '' : ' (optional)'}: ${checkResult(check)}${cause ? `. ${oneLine(cause)}` : ''}`,
    `    ${styled('dim', `$ ${oneLine(command)}${inFolder(cwd)}`)}`,
    ...(note ? [`    ${styled('yellow', `Note: ${oneLine(note)}`)}`] : []),
    ...(hidden > 0 ? [`    ${styled('dim', `… ${hidden} more, which --entry shows`)}`] : []),
    ...(hidden < lines.length ? [indented(lines.slice(hidden).join('\n'), 4)] : []),
  ];
}

/** An entry of the history, with the last `tail` lines of each check's output. */
export function verificationView(entry: VerificationView, tail: number): string {
  const { id, kind, at, based_on, checks, handoff } = entry;
  const basis = [
    `${at.replace(/\.\d+/, '')} (${ago(at)})`,
    `execution ${oneLine(entry.execution_id) || '""'}`,
    `turn ${entry.turn}`,
    `contract ${shortDigest(entry.contract_digest)}`,
    `grader ${entry.grader_version}`,
  ];
  const reused = kind === 'verification' && based_on !== null && checks.length > 0;
  return [
    `${styled('bold', `#${id}`)} ${styledVerdict(entry.result)}${kind === 'diagnostic' ? ',' : ''} ${describeTrigger(entry)}`,
    `  ${styled('dim', basis.join(', '))}`,
    ...(entry.result === 'pending' ? [`  ${FILES_KEPT_CHANGING}`] : []),
    ...entry.reasons.map(({ message }) => `  - ${oneLine(message)}`),
    ...(reused ? [`  The checks of #${based_on} still held.`] : checks.flatMap((check) => checkLines(check, tail))),
    ...entry.rules.map((finding) => `  Constraint ${finding.constraint}, ${enforcement(finding)}`),
    ...(handoff ? [`  Handoff: ${handoffHeading(handoff)}`, indented(handoff.summary, 4)] : []),
  ].join('\n');
}

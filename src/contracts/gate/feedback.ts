import { posix } from 'node:path';
import { WORKSPACE } from '../../engine/sandboxes.js';
import type { Constraint, Contract } from '../contract.js';
import { FAILURE_FORM, MAX_SUMMARY_LENGTH } from '../verification/handoff-summary.js';
import type { Verification } from '../verification/verifications.js';
import { FINISH_TASK } from './finish-task.js';

/** An answer goes through a pipe that is read a byte at a time, so it stays small. */
const OUTPUT_BUDGET = 8000;

function failingOutput({ reasons, evidence }: Verification): string[] {
  const failing =
    evidence?.checks.filter(({ id }) => reasons.some(({ code, subject }) => code === 'check' && subject === id)) ?? [];
  const share = Math.floor(OUTPUT_BUDGET / failing.length);
  return failing.map(({ id, command, output }) => {
    const end = output.length > share ? `…${output.slice(-share)}` : output;
    return `Output of "${id}" (${command.slice(0, 200)}):\n${end.trimEnd() || '(none)'}`;
  });
}

/** Tells the agent why it is refused, and what it can do. The built-in agent is the one that has no finish-task. */
export function refusal(entry: Verification, { usesFinishTask }: { usesFinishTask: boolean }): string {
  const next = usesFinishTask
    ? `Put that right, then run: ${FINISH_TASK} --status success --summary '<outcome>'\nSending a message or answering in text is not finishing. If you cannot put it right, use --status failure with this summary:`
    : 'Put that right, and finish again. If you cannot, report that you are blocked, in this form:';
  const reasons = entry.reasons.map(({ message }) => `- ${message}`).join('\n');
  return [`This run's contract is not met yet.\n${reasons}`, ...failingOutput(entry), `${next}\n${FAILURE_FORM}`].join(
    '\n\n',
  );
}

/** The summary of the runtime's own failure handoff, in the form that it asks of agents. */
export function failureSummary({ reasons }: Verification, runId: string, why: string): string {
  const causes = reasons.map(({ message }) => message.split('\n')[0]).join(' ');
  return [
    `Cause: The agent stopped without meeting its contract, ${why}. ${causes}`.slice(0, 1500),
    'Owner: Whoever started this run.',
    `Action: Send a follow-up that says how to go on, or accept the work as it is with \`oz-runtime waive ${runId}\`.`,
  ].join('\n');
}

const PUSH_DUE =
  'The work must be delivered before you finish: make at least one commit, leave nothing uncommitted, and push each repository that you changed to its remote.';

function constraintLine({ description, hard, paths, allow_additions, allow_commands }: Constraint): string {
  const additions = allow_additions ? ', though you may add files and lines' : '';
  const details = [
    ...(hard ? ['enforced'] : []),
    ...(paths ? [`no change to ${paths.join(' or ')}${additions}`] : []),
    ...(allow_commands?.length
      ? [`allowed all the same: ${allow_commands.map((one) => `\`${one}\``).join(', ')}`]
      : []),
  ];
  return details.length > 0 ? `${description} (${details.join('; ')})` : description;
}

/** What an agent is told of its contract when its session starts. */
export function briefing(
  contract: Contract,
  { isChild, usesFinishTask }: { isChild: boolean; usesFinishTask: boolean },
): string {
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? [`${title}\n- ${lines.join('\n- ')}`] : [];
  const { checks } = contract.verifier;
  const summary = isChild
    ? 'Its summary is all that the parent run gets, so it must hold the whole answer and point to nothing above it.'
    : `Its summary is a brief outcome, of at most ${MAX_SUMMARY_LENGTH} characters.`;
  const handoff = usesFinishTask
    ? `Before you stop, run this as a command of its own: ${FINISH_TASK} --status success --summary '<text>'\n${summary} If you cannot do the work, use --status failure with this summary:\n${FAILURE_FORM}`
    : `When you finish, report the outcome. ${summary} If you cannot do the work, report that you are blocked, in this form:\n${FAILURE_FORM}`;
  return [
    `This run is under the contract "${contract.title}".\nObjective: ${contract.objective}`,
    ...(contract.require_pushed ? [PUSH_DUE] : []),
    ...(contract.require_handoff ? [handoff] : []),
    'To keep a Markdown document with the run: oz-document KEY FILE. It prints a link, which a successful summary must include.',
    ...section(
      'Criteria:',
      contract.criteria.map(
        ({ description, check }) => description + (check ? ` (proved by the check "${check}")` : ''),
      ),
    ),
    ...section('Constraints:', contract.constraints.map(constraintLine)),
    ...section(
      'These checks must pass. Unless one names its folder, it starts where you do:',
      checks
        .filter(({ required }) => required)
        .map(
          ({ id, command, cwd }) =>
            `${id}${cwd ? ` (in ${posix.resolve(WORKSPACE, cwd.trim())})` : ''}: ${command.slice(0, 300)}`,
        ),
    ),
  ].join('\n\n');
}

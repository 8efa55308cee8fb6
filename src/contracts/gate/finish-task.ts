import { among, Options } from '../rules/shell/options.js';
import { readShell, type ShellCommand } from '../rules/shell/reader.js';
import { inWorkspace, isKnown } from '../rules/shell/values.js';

export const FINISH_TASK = '"$OZ_CLI" harness-support finish-task';

/** Programs that only show or search for the words that they are given. */
const ONLY_MENTION = 'echo printf grep rg egrep fgrep man which type git :';
/** Wrappers that do more than run their command once. */
const REPEATING_WRAPPERS = 'find fd fdfind xargs parallel watch trap alias';

export type FinishTask = { status: 'success' | 'failure'; summary: string } | { unclear: string };

function isFinishTask({ program, args, wraps }: ShellCommand): boolean {
  const at = args.indexOf('harness-support');
  return !wraps && at >= 0 && args.includes('finish-task', at) && !among(ONLY_MENTION, program);
}

/** Whether a command beside finish-task neither changes the work nor hides how finish-task ended. */
function isHarmless({ program, args, input, via, wraps }: ShellCommand, before: boolean): boolean {
  // `$(cat <<'EOF' … EOF)` is how agents write a long argument.
  const isHereDocument = program === 'cat' && args.length === 0 && input !== undefined && via.at(-1) === '$()';
  return before && (program === 'cd' || isHereDocument || (wraps && !among(REPEATING_WRAPPERS, program)));
}

/** Finds a call of finish-task. It is `unclear` unless the gate can be sure of the arguments that Warp will get. */
export function findFinishTask(source: string): FinishTask | undefined {
  if (!source.includes('finish-task')) return undefined;
  const { commands, unreadable } = readShell(source, { followVariables: false });
  const optionsOf = (args: string[]): Options => new Options(args, '--status --summary');
  const at = commands.findIndex((command) => isFinishTask(command) && !optionsOf(command.args).has('-h --help'));
  const call = commands[at];
  if (unreadable && source.includes('harness-support')) return { unclear: `It cannot be read: ${unreadable}.` };
  if (!call) return undefined;
  const options = optionsOf(call.args);

  // The rules do not judge a finish-task call, so another program must not be able to pose as one.
  if (isKnown(call.program) && !/^(oz|warp|entrypoint)/.test(call.program))
    return { unclear: `Run it as ${FINISH_TASK}.` };
  const inBackground = source.trimEnd().endsWith('&');
  const hasOthers = commands.some((command, index) => index !== at && !isHarmless(command, index < at));
  const writes = commands.some(({ cwd, redirects }) => redirects.some(({ path }) => inWorkspace(cwd, path)));
  if (inBackground || call.via.includes('$()') || hasOthers || writes)
    return { unclear: 'Run finish-task as a command of its own, with nothing before, after or inside it.' };
  const [status, summary] = [options.value('--status'), options.value('--summary')];
  if (status !== 'success' && status !== 'failure')
    return { unclear: 'Write out --status success or --status failure.' };
  if (summary === undefined || !isKnown(summary)) {
    return {
      unclear: `Write the summary out in the command, with no variables: in single quotes, or as --summary "$(cat <<'EOF' … EOF)".`,
    };
  }
  return { status, summary };
}

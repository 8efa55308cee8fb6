import { posix } from 'node:path';
import { simpleCommands } from '../shell.js';
import type { SimpleCommand } from '../shell.js';

export const FINISH_TASK = '"$OZ_CLI" harness-support finish-task';

/** Programs that only show or search for the words that they are given. */
const MENTIONS = new Set(['echo', 'printf', 'grep', 'rg', 'egrep', 'fgrep', 'man', 'which', 'type', 'git', ':']);
const SHELLS = /^(sh|bash|dash|zsh|ash|ksh)$/;
const DEEPEST = 4;

export type FinishTask = { status: 'success' | 'failure'; summary: string } | { unclear: string };

/** A script's commands, with each `sh -c` and `eval` replaced by what it runs. */
function flattened(source: string, depth: number): SimpleCommand[] {
  return simpleCommands(source).commands.flatMap((command) => {
    const { words } = command;
    const shell = words.findIndex((word) => SHELLS.test(posix.basename(word ?? '')));
    const flag = words.findIndex((word, index) => shell >= 0 && index > shell && /^-[a-z]*c[a-z]*$/.test(word ?? ''));
    const inner =
      words[0] === 'eval'
        ? command.texts
            .slice(1)
            .map((text, index) => words[index + 1] ?? text)
            .join(' ')
        : flag > 0
          ? (words[flag + 1] ?? dequoted(command.texts[flag + 1]))
          : undefined;
    return inner !== undefined && depth < DEEPEST && !MENTIONS.has(words[0] ?? '')
      ? flattened(inner, depth + 1)
      : [command];
  });
}

/** A double-quoted script with variables in it, near enough to what the inner shell will be given. */
function dequoted(text = ''): string {
  return text.replace(/^"|"$/g, '').replace(/\\(["\\$`])/g, '$1');
}

function isFinishTask({ words }: SimpleCommand): boolean {
  const at = words.indexOf('harness-support');
  return at > 0 && words.includes('finish-task', at) && !MENTIONS.has(posix.basename(words[0] ?? ''));
}

/** A flag's value: null if the flag is absent, undefined if its value is not written out. */
function flagValue({ words, texts }: SimpleCommand, flag: string): string | null | undefined {
  const at = words.findIndex(
    (word, index) => word === flag || (word ?? texts[index]?.replace(/^["']/, ''))?.startsWith(`${flag}=`),
  );
  if (at < 0) return null;
  return words[at] === flag ? words[at + 1] : words[at]?.slice(flag.length + 1);
}

/** Finds a call of finish-task in a shell command. It must be plain enough that the gate judges what Warp will get. */
export function findFinishTask(source: string): FinishTask | undefined {
  if (!source.includes('finish-task')) return undefined;
  const commands = flattened(source, 0);
  const call = commands.find(isFinishTask);
  if (!call || call.words.includes('--help') || call.words.includes('-h')) return undefined;

  const inBackground = /&\s*$/.test(source);
  // Anything before it could change the work after it was checked, and anything after it hides whether it succeeded.
  if (
    inBackground ||
    commands.some((command, index) => command !== call && (command.words[0] !== 'cd' || index > commands.indexOf(call)))
  ) {
    return { unclear: 'Run finish-task as a command of its own, with nothing before, after or inside it.' };
  }
  const [status, summary] = [flagValue(call, '--status'), flagValue(call, '--summary')];
  if (status !== 'success' && status !== 'failure')
    return { unclear: 'Write out --status success or --status failure.' };
  if (typeof summary !== 'string') {
    return {
      unclear: `Write the summary out in the command, with no variables: in single quotes, or as --summary "$(cat <<'EOF' … EOF)".`,
    };
  }
  return { status, summary };
}

import type * as Bash from 'unbash';
import { parse } from 'unbash';
import { HOME, programOf } from './values.js';

/** `$(cat <<'EOF' … EOF)` is how agents write a long argument, so it counts as quoted text. */
const QUOTED_HERE_DOCUMENT = /^\$\(\s*cat\s*<<-?\s*['"]/;

function isLiteralPart(part: Bash.WordPart): boolean {
  if (part.type === 'DoubleQuoted') return part.parts.every(isLiteralPart);
  if (part.type === 'CommandExpansion') return QUOTED_HERE_DOCUMENT.test(part.text);
  return 'value' in part || (part.type === 'BraceExpansion' && !/[$`]/.test(part.text));
}

/** Whether a word has no variable and no substitution. */
export const isLiteral = (word: Bash.Word | Bash.Assignment): boolean =>
  word.type === 'Word' && (word.parts ?? []).every(isLiteralPart);

/** Expands the unquoted `~` that a word may begin with. */
export const withHome = (word: Bash.Word, value: string): string =>
  word.text.startsWith('~') ? value.replace(/^~[^/]*/, HOME) : value;

/** The one simple command that a script consists of, if it has nothing else. */
export function soleCommandOf({ commands, errors }: Bash.ParsedScript): Bash.Command | undefined {
  const [statement, ...others] = commands;
  if (errors?.[0] || others.length > 0 || statement?.background) return undefined;
  return statement?.command.type === 'Command' ? statement.command : undefined;
}

/** The program and the arguments of a source that is one command of literal words, and nothing else. */
export function readSimpleCommand(source: string): string[] | undefined {
  // The parser is slow on deep nesting, which no such command has.
  if (/[$<>]\(|\$[{[]|`|\\\n|\(\s*\(/.test(source)) return undefined;
  const command = soleCommandOf(parse(source));
  if (!command?.name || command.prefix.length > 0 || command.redirects.length > 0) return undefined;
  const args = command.args.filter((word) => word.type === 'Word');
  if (![command.name, ...command.args].every(isLiteral)) return undefined;
  return [programOf(command.name.value), ...args.map((word) => withHome(word, word.value))];
}

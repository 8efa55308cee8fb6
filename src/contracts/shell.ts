import { forEachChild, parse } from 'unbash';
import type { Command, SyntaxNode, Word, WordPart } from 'unbash';

/** One simple command, wherever in a script it stands. A word whose value is only known at run time is undefined. */
export interface SimpleCommand {
  words: (string | undefined)[];
  /** The words as they were written. */
  texts: string[];
  node: Command;
}

/** The text of `$(cat <<'EOF' … EOF)`, which is how agents write a long argument. */
function hereDocumentOf(part: WordPart): string | undefined {
  const [statement, ...more] = part.type === 'CommandExpansion' ? (part.script?.commands ?? []) : [];
  const command = more.length === 0 ? statement?.command : undefined;
  if (command?.type !== 'Command' || command.name?.value !== 'cat' || command.args.length > 0) return undefined;
  const [redirect, ...others] = command.redirects;
  if (redirect?.type !== 'HereDoc' || others.length > 0) return undefined;
  const { body, delimiter, operator } = redirect;
  const text = delimiter?.quoted || !body.parts ? body.text : joined(body.parts);
  return (operator === '<<-' ? text?.replace(/^\t+/gm, '') : text)?.replace(/\n{1,1000}$/, '');
}

function joined(parts: readonly WordPart[]): string | undefined {
  const values = parts.map((part) => {
    if (part.type === 'DoubleQuoted' || part.type === 'LocaleString') return joined(part.parts);
    return 'value' in part ? part.value : hereDocumentOf(part);
  });
  return values.includes(undefined) ? undefined : values.join('');
}

/** A word's value, if it can be known without running anything. */
export function literal(word: Word): string | undefined {
  return word.parts ? joined(word.parts) : word.value;
}

/** Every simple command in a script: in lists, pipes, loops, functions and substitutions. */
export function simpleCommands(source: string): { commands: SimpleCommand[]; wellFormed: boolean } {
  const found = { commands: [] as SimpleCommand[], wellFormed: true };
  const visit = (node: SyntaxNode): void => {
    if (node.type === 'Script' && node.errors?.length) found.wellFormed = false;
    if (node.type === 'CommandExpansion' && hereDocumentOf(node) !== undefined) return;
    if (node.type === 'Command' && node.name) {
      const all = [node.name, ...node.args];
      const words = all.map((word) => (word.type === 'Word' ? literal(word) : word.text));
      found.commands.push({ words, texts: all.map(({ text }) => text), node });
    }
    forEachChild(node, visit);
  };
  visit(parse(source));
  return found;
}

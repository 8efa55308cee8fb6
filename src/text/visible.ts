/** Matches a character that is invisible, looks like a space or reorders text, other than tab, newline and space. */
export const HIDDEN = /((?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/gu;

export function codePointLabel(character: string): string {
  return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
}

/** Replaces each hidden character by its code point, so that a reviewer sees all of a command. */
export function visible(text: string): string {
  return text.replace(HIDDEN, codePointLabel);
}

/** Like `visible`, for a path or a pattern, in which a tab or a newline is hidden too. */
export function visibleLine(text: string): string {
  return visible(text).replace(/[\t\n]/g, codePointLabel);
}

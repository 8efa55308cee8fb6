/** What shows as nothing, as a plain space, or by moving other text. Tabs, newlines and spaces show as themselves. */
export const HIDDEN = /((?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800])/gu;

export function codeOf(character: string): string {
  return `<U+${character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0')}>`;
}

/** Text with nothing hidden in it, for one who must judge a command by reading it. */
export function visible(text: string): string {
  return text.replace(HIDDEN, codeOf);
}

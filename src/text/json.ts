import { printParseErrorCode, visit } from 'jsonc-parser';

const CAUSES: Record<ReturnType<typeof printParseErrorCode>, string> = {
  InvalidSymbol: 'this is no JSON value; names and text need straight double quotes',
  InvalidNumberFormat: 'the number is malformed',
  UnexpectedEndOfNumber: 'the number is malformed',
  PropertyNameExpected: 'a name in double quotes is expected, and no comma may follow the last field',
  ValueExpected: 'a value is expected',
  ColonExpected: 'a colon is expected',
  CommaExpected: 'a comma is missing before this',
  CloseBraceExpected: 'a closing } is expected',
  CloseBracketExpected: 'a closing ] is expected',
  EndOfFileExpected: 'there is more after the end of the JSON',
  InvalidCommentToken: 'JSON has no comments',
  UnexpectedEndOfComment: 'JSON has no comments',
  UnexpectedEndOfString: 'the string does not end on its line',
  InvalidUnicode: 'the string has a \\u without four hexadecimal digits',
  InvalidEscapeCharacter: 'the string has a backslash that must be doubled',
  InvalidCharacter: 'the string has a tab or another control character that must be escaped',
  '<unknown ParseErrorCode>': 'the syntax is wrong',
};

/** The message is such as `line 3, column 7: a colon is expected`. It quotes nothing, since the text may hold secrets. */
export class JsonSyntaxError extends Error {}

/** `JSON.parse` gives no line, and for some errors no position at all, so a second parser finds the place. */
function locateError(text: string): JsonSyntaxError {
  const onError = (code: Parameters<typeof printParseErrorCode>[0], ...place: number[]): never => {
    const [, , line = 0, column = 0] = place;
    throw new JsonSyntaxError(`line ${line + 1}, column ${column + 1}: ${CAUSES[printParseErrorCode(code)]}`);
  };
  try {
    visit(text, { onError }, { disallowComments: true });
  } catch (error) {
    if (error instanceof JsonSyntaxError) return error;
    if (error instanceof RangeError) return new JsonSyntaxError('it is nested too deeply');
    throw error;
  }
  return new JsonSyntaxError(CAUSES['<unknown ParseErrorCode>']);
}

/** Parses JSON that a user wrote, or throws JsonSyntaxError. */
export function parseJsonText(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw locateError(text);
  }
}

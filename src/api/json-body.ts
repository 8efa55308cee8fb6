import { JsonSyntaxError, parseJsonText } from '../text/json.js';
import { LIMITS } from '../warp/dispatch.js';
import { Problem } from './problem.js';

const utf8 = new TextDecoder('utf-8', { fatal: true });

const [QUOTE, BACKSLASH, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\:[]{}');

/** Reads the bytes, because parsing millions of levels, or listing a huge object's keys, would hold up other requests. */
function exceededLimit(json: Buffer): string | undefined {
  const fieldsOfParents: number[] = [];
  let fields = 0;
  let inString = false;
  for (let index = 0; index < json.length; index++) {
    const byte = json[index];
    if (byte === QUOTE) inString = !inString;
    else if (inString) index += Number(byte === BACKSLASH);
    else if (byte === COLON) {
      fields++;
      if (fields > LIMITS.fields) return `${LIMITS.fields.toLocaleString('en')} fields in one object`;
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      fieldsOfParents.push(fields);
      fields = 0;
      if (fieldsOfParents.length > LIMITS.nesting) return `${LIMITS.nesting} levels of nested objects and arrays`;
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) fields = fieldsOfParents.pop() ?? 0;
  }
  return undefined;
}

/** Nothing here merges a body into another object, so `__proto__` is a name like any other. */
export function parseJsonBody(body: Buffer): unknown {
  const limit = exceededLimit(body);
  if (limit) throw new Problem(400, `The body is over the limit of ${limit}.`);
  try {
    return body.length > 0 ? parseJsonText(utf8.decode(body)) : undefined;
  } catch (error) {
    const expected = error instanceof JsonSyntaxError ? `valid JSON: ${error.message}` : 'UTF-8';
    throw new Problem(400, `The body is not ${expected}.`);
  }
}

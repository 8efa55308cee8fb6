import type { FastifySchemaCompiler, preValidationHookHandler } from 'fastify';
import type { TSchema } from 'typebox';
import { Compile } from 'typebox/compile';
import { Value } from 'typebox/value';
import { firstFault } from '../config/fault.js';
import { LIMITS } from '../warp/dispatch.js';
import { Problem } from './problem.js';

type Validator = (value: unknown) => { value: unknown } | { error: Problem };

/** Compiles a schema. With `converted`, text is first converted to numbers and flags, as a query or a path needs. */
export function validatorFor(schema: TSchema, converted = false): Validator {
  const compiled = Compile(schema);
  return (given) => {
    const value = converted ? Value.Convert(schema, { ...(given as object) }) : given;
    if (compiled.Check(value)) return { value };
    const { field, message } = firstFault(compiled.Errors(value));
    return { error: Problem.inField(field, message) };
  };
}

export const compileValidator: FastifySchemaCompiler<TSchema> = ({ schema, httpPart }) =>
  validatorFor(schema, httpPart !== 'body');

/** Lets a request leave out a body that has only optional fields. */
export const bodyIsOptional: preValidationHookHandler = (request, _reply, next) => {
  request.body ??= {};
  next();
};

const utf8 = new TextDecoder('utf-8', { fatal: true });

const [QUOTE, BACKSLASH, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\[]{}');

/** Reads the bytes, because parsing millions of levels would itself hold up other requests. */
function isNestedTooDeeply(json: Buffer): boolean {
  let depth = 0;
  let inString = false;
  for (let index = 0; index < json.length && depth <= LIMITS.nesting; index++) {
    const byte = json[index];
    if (byte === QUOTE) inString = !inString;
    else if (inString) index += Number(byte === BACKSLASH);
    else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) depth++;
    else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) depth--;
  }
  return depth > LIMITS.nesting;
}

/** Nothing here merges a body into another object, so `__proto__` is a name like any other. */
export function parseJson(body: Buffer): unknown {
  if (isNestedTooDeeply(body))
    throw new Problem(400, `The body is over the limit of ${LIMITS.nesting} levels of nested objects and arrays.`);
  try {
    return body.length > 0 ? JSON.parse(utf8.decode(body)) : undefined;
  } catch (error) {
    const position = /at position (\d+)/.exec((error as Error).message)?.[1];
    const cause = error instanceof SyntaxError ? `valid JSON${position ? ` (at character ${position})` : ''}` : 'UTF-8';
    throw new Problem(400, `The body is not ${cause}.`);
  }
}

import type { FastifySchemaCompiler, preValidationHookHandler } from 'fastify';
import type { TSchema } from 'typebox';
import { Value } from 'typebox/value';
import { matches, violations } from '../config/violations.js';
import { Problem } from './problem.js';

type Validator = (value: unknown) => { value: unknown } | { error: Problem };

/** Makes a schema's validator. With `converted`, text is first converted to numbers and flags, as a query or a path needs. */
export function validatorFor(schema: TSchema, converted = false): Validator {
  return (given) => {
    const value = converted ? Value.Convert(schema, { ...(given as object) }) : given;
    if (matches(schema, value)) return { value };
    const [{ field, message } = { field: '', message: 'is not valid' }] = violations(schema, value);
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

import type { FastifyError, FastifyReply, FastifyRequest } from 'fastify';
import { Type } from 'typebox';
import { InvalidField } from '../config/fault.js';
import { Conflict } from '../contracts/conflict.js';
import { isStorageFailure } from '../db/database.js';
import { EngineUnavailable } from '../engine/errors.js';
import { CancelNotRecorded } from '../runs/scheduling/intake.js';

// An import would read every export of node:http, and so load Node's WebSocket client, which takes 7 MB.
const { STATUS_CODES } = process.getBuiltinModule('node:http');

export const ProblemDetails = Type.Object(
  {
    type: Type.String(),
    title: Type.String(),
    status: Type.Integer(),
    detail: Type.String({ description: 'What is wrong, and what to do. It never quotes a value from the request.' }),
    field: Type.Optional(Type.String({ description: 'The field at fault, such as `sidecars[0].image`.' })),
  },
  { $id: 'Problem' },
);

/** Declares a route's error responses, given the meaning of each status. */
export function problems(meanings: Record<number, string>): Record<string, object> {
  const content = { 'application/problem+json': { schema: { $ref: 'Problem#' } } };
  return Object.fromEntries(
    Object.entries(meanings).map(([status, description]) => [status, { description, content }]),
  );
}

/** An error whose message is meant for the caller. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly field?: string,
  ) {
    super(detail);
  }

  static inField(field: string, message: string): Problem {
    return new Problem(400, `${field || 'The body'} ${message}.`, field || undefined);
  }
}

// Other errors' own messages are never passed on, since they can quote the request.
function asProblem(error: FastifyError): Problem {
  if (error instanceof Problem) return error;
  if (error instanceof Conflict) return new Problem(409, error.message);
  if (error instanceof EngineUnavailable) return new Problem(503, `${error.message} Try again.`);
  if (error instanceof InvalidField) return Problem.inField(error.field, error.message);
  if (error instanceof CancelNotRecorded) return new Problem(507, error.message);
  if (isStorageFailure(error)) return new Problem(507, "Nothing was recorded: the runtime's disk is full or failing.");
  const status = error.statusCode ?? 500;
  if (status === 413) return new Problem(413, 'The body is over the limit of 8 MiB.');
  if (status === 415) return new Problem(415, 'Send JSON, with Content-Type: application/json.');
  if (status < 500) return new Problem(status, `The request is malformed (${error.code}).`);
  return new Problem(500, "Something went wrong in the runtime. The server's log has the cause.");
}

export function sendProblem(error: FastifyError, request: FastifyRequest, reply: FastifyReply): void {
  const { status, message: detail, field } = asProblem(error);
  const route = `${request.method} ${request.routeOptions.url ?? '(no route)'}`;
  if (status >= 500 && !(error instanceof Problem)) request.log.error({ err: error, route }, 'a request failed');
  // Warp's worker keeps no record of a refusal that an operator would find, so it is logged here.
  else if (request.url.startsWith('/oz/')) request.log.warn({ route, status, detail }, 'a request was refused');
  if (status === 401) reply.header('www-authenticate', 'Bearer');
  reply
    .code(status)
    .type('application/problem+json')
    .send(JSON.stringify({ type: 'about:blank', title: STATUS_CODES[status], status, detail, field }));
}

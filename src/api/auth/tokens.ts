import { hash } from 'node:crypto';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Scope } from '../../config/schema.js';
import type { NamedToken } from '../../config/settings.js';
import { Problem } from '../problem.js';
import type { Caller } from './caller.js';
import type { Sessions } from './sessions.js';

const GRANTS: Record<Scope, Scope[]> = {
  admin: ['admin', 'read', 'metrics', 'dispatch'],
  read: ['read', 'metrics'],
  metrics: ['metrics'],
  dispatch: ['dispatch'],
};

export function bearerOf({ headers }: FastifyRequest): string | undefined {
  return /^bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1];
}

export class Tokens {
  /** Tokens are looked up by digest, so that the time a lookup takes reveals nothing about them. */
  readonly #callers: Map<string, Caller>;

  constructor(
    tokens: NamedToken[],
    private readonly sessions: Sessions,
  ) {
    this.#callers = new Map(tokens.map(({ token, ...caller }) => [hash('sha256', token), caller]));
  }

  callerOf(token: string): Caller | undefined {
    return this.#callers.get(hash('sha256', token));
  }

  /** Sets the request's caller, or gives the reason to refuse it. */
  authorize(request: FastifyRequest, reply: FastifyReply): Problem | undefined {
    const access = request.is404 ? 'public' : (request.routeOptions.config.access ?? 'admin');
    if (access === 'public') return undefined;
    const token = bearerOf(request);
    const caller = token ? this.callerOf(token) : this.sessions.callerOf(request, reply);
    if (!caller && token) return new Problem(401, "The token is not one of this runtime's.");
    if (!caller) return new Problem(401, 'Send a token, as "Authorization: Bearer TOKEN".');
    if (caller instanceof Problem) return caller;
    if (!GRANTS[caller.scope].includes(access)) {
      return new Problem(403, `The token "${caller.name}" has the ${caller.scope} scope, and this needs ${access}.`);
    }
    request.caller = caller;
    return undefined;
  }
}

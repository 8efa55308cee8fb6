import { createHmac, hash, randomBytes } from 'node:crypto';
import { EventEmitter } from 'node:events';
import type { ServerResponse } from 'node:http';
import { parseCookie, stringifySetCookie } from 'cookie';
import type { FastifyReply, FastifyRequest } from 'fastify';
import type { NamedToken } from '../../config/settings.js';
import type { Database } from '../../db/database.js';
import { Meta } from '../../db/meta.js';
import { Problem } from '../problem.js';
import type { Caller } from './caller.js';
import { crossSiteProblem, isOverTls } from './same-origin.js';

const LIFETIME_MS = 7 * 86_400_000;
const MAX_SESSIONS_PER_TOKEN = 1000;

interface Row {
  token_name: string;
  proof: string;
  expires_at: number;
}

const digestOf = (id: string): string => hash('sha256', id);
const proofOf = (id: string, token: string): string => createHmac('sha256', id).update(token).digest('hex');

/** Signed-in browsers. The cookie is a random id, which stands for a token only while that token is configured. */
export class Sessions {
  /** Cookies ignore ports, so each runtime on a host needs its own cookie name. */
  readonly #cookie: string;
  readonly #ended = new EventEmitter().setMaxListeners(0);

  constructor(
    private readonly db: Database,
    private readonly tokens: NamedToken[],
  ) {
    this.#cookie = `oz_session_${new Meta(db).get('instance') ?? ''}`;
    const names = JSON.stringify(tokens.map(({ name }) => name));
    db.sql('DELETE FROM sessions WHERE token_name NOT IN (SELECT value FROM json_each(?))').run(names);
  }

  /** Replaces the browser's session, if any, with a new one, and returns the time at which it expires. */
  async open(request: FastifyRequest, reply: FastifyReply, token: string): Promise<number> {
    const { db } = this;
    const { name } = request.caller;
    const id = randomBytes(32).toString('base64url');
    const expiresAt = Date.now() + LIFETIME_MS;
    await this.#end(request);
    await db.commit(() => {
      db.sql('INSERT INTO sessions VALUES (?, ?, ?, ?)').run(digestOf(id), name, proofOf(id, token), expiresAt);
      db.sql(
        `DELETE FROM sessions WHERE expires_at <= ? OR digest IN
         (SELECT digest FROM sessions WHERE token_name = ? ORDER BY expires_at DESC LIMIT -1 OFFSET ?)`,
      ).run(Date.now(), name, MAX_SESSIONS_PER_TOKEN);
    });
    this.#setCookie(request, reply, id, LIFETIME_MS);
    return expiresAt;
  }

  async close(request: FastifyRequest, reply: FastifyReply): Promise<void> {
    const refusal = crossSiteProblem(request);
    if (refusal) throw refusal;
    await this.#end(request);
    this.#setCookie(request, reply, '', 0);
  }

  /** Returns the caller that a request's cookie stands for, the reason to refuse it, or undefined if it has none. */
  callerOf(request: FastifyRequest, reply: FastifyReply): Caller | Problem | undefined {
    const id = this.#idOf(request);
    if (!id) return undefined;
    const digest = digestOf(id);
    const row = this.db.sql<Row>('SELECT * FROM sessions WHERE digest = ? AND expires_at > ?').get(digest, Date.now());
    const named = this.tokens.find(({ name, token }) => name === row?.token_name && proofOf(id, token) === row.proof);
    if (!row || !named) return new Problem(401, 'The session has ended. Sign in again.');
    const caller = { name: named.name, scope: named.scope };
    if (request.method !== 'GET') return crossSiteProblem(request) ?? caller;
    this.#closeWithSession(reply.raw, digest, row.expires_at);
    return caller;
  }

  /** A stream must not outlive the session that opened it. */
  #closeWithSession(response: ServerResponse, digest: string, expiresAt: number): void {
    const destroy = (): void => void response.destroy();
    const timer = setTimeout(destroy, Math.min(expiresAt - Date.now(), LIFETIME_MS)).unref();
    this.#ended.on(digest, destroy);
    response.once('close', () => {
      clearTimeout(timer);
      this.#ended.off(digest, destroy);
    });
  }

  async #end(request: FastifyRequest): Promise<void> {
    const id = this.#idOf(request);
    if (!id) return;
    await this.db.commit(() => this.db.sql('DELETE FROM sessions WHERE digest = ?').run(digestOf(id)));
    this.#ended.emit(digestOf(id));
  }

  #idOf({ headers }: FastifyRequest): string | undefined {
    return headers.cookie && parseCookie(headers.cookie)[this.#cookie];
  }

  #setCookie(request: FastifyRequest, reply: FastifyReply, id: string, lifetime: number): void {
    const options = { path: '/', httpOnly: true, sameSite: 'strict', secure: isOverTls(request) } as const;
    reply.header(
      'set-cookie',
      stringifySetCookie({ name: this.#cookie, value: id, ...options, maxAge: lifetime / 1000 }),
    );
  }
}

import type { Scope } from '../../config/schema.js';

/** The name and scope of the token behind a request, whether it came as a bearer token or as a session cookie. */
export interface Caller {
  name: string;
  scope: Scope;
}

declare module 'fastify' {
  interface FastifyContextConfig {
    /** The scope that a route requires. The default is `admin`. */
    access?: Scope | 'public';
  }
  interface FastifyRequest {
    /** Set on every route that is not public. */
    caller: Caller;
  }
}

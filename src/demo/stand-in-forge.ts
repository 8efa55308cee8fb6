import { execFile, spawn } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { promisify } from 'node:util';

/** The user's own git settings, such as signing and hooks, must not apply here. */
const GIT_ENV = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: '/dev/null', GIT_CONFIG_NOSYSTEM: '1' };

const newToken = (): string => `ghs_${randomBytes(18).toString('hex')}`;

/** Serves real git repositories over HTTP, as GitHub serves private ones: reading and pushing need its token. */
export class StandInForge {
  /** May read and push every repository. */
  readonly token = newToken();
  url = '';
  /** The repositories that each further token is for. */
  readonly #grants = new Map<string, string[]>();
  readonly #folder = mkdtempSync(join(tmpdir(), 'oz-forge-'));
  readonly #server: Server = createServer((request, response) => {
    this.#answer(request, response).catch(() => response.destroy());
  });

  /** `host` is an address of this machine that containers can reach. */
  async listen(host: string): Promise<this> {
    await once(this.#server.listen(0, host), 'listening');
    this.url = `http://${host}:${(this.#server.address() as AddressInfo).port}`;
    return this;
  }

  /** Makes a repository with one commit of these files on `main`, and returns its URL. */
  async create(name: string, files: Record<string, string>): Promise<string> {
    mkdirSync(join(this.#folder, `${name}.git`));
    await this.git(name, 'init', '--initial-branch=main');
    await this.git(name, 'config', 'core.bare', 'true');
    await this.git(name, 'config', 'uploadpack.allowFilter', 'true');
    await this.commit(name, files, '--message=Begin');
    return `${this.url}/${name}.git`;
  }

  /** Commits these files, and whatever is staged, on the default branch. Returns the commit's id. */
  async commit(name: string, files: Record<string, string>, ...options: string[]): Promise<string> {
    for (const [path, content] of Object.entries(files)) {
      const file = join(this.#folder, `${name}.git`, path);
      mkdirSync(dirname(file), { recursive: true });
      writeFileSync(file, content);
    }
    const author = ['-c', 'user.name=Forge', '-c', 'user.email=forge@example.com'];
    await this.git(name, '--work-tree=.', 'add', '--', ...Object.keys(files));
    await this.git(
      name,
      '--work-tree=.',
      ...author,
      'commit',
      ...(options.length > 0 ? options : ['--message=Change']),
    );
    return this.git(name, 'rev-parse', 'HEAD');
  }

  /** Makes a token for only these repositories. To it, the others do not exist. */
  grant(...names: string[]): string {
    const token = newToken();
    this.#grants.set(token, names);
    return token;
  }

  /** Runs git in one of the repositories, and returns what it prints. */
  async git(name: string, ...args: string[]): Promise<string> {
    const options = { cwd: join(this.#folder, `${name}.git`), env: GIT_ENV };
    return (await promisify(execFile)('git', args, options)).stdout.trim();
  }

  close(): void {
    this.#server.close();
    this.#server.closeAllConnections();
    rmSync(this.#folder, { recursive: true, force: true });
  }

  async #answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { headers, method, url = '' } = request;
    const token = [this.token, ...this.#grants.keys()].find(
      (one) => headers.authorization === `Basic ${btoa(`x-access-token:${one}`)}`,
    );
    if (!token) {
      response.writeHead(401, { 'www-authenticate': 'Basic realm="forge"' }).end();
      return;
    }

    const { pathname, search } = new URL(url, this.url);
    if (this.#grants.get(token)?.every((name) => !pathname.startsWith(`/${name}.git/`))) {
      response.writeHead(404).end();
      return;
    }
    const env = {
      ...GIT_ENV,
      GIT_PROJECT_ROOT: this.#folder,
      GIT_HTTP_EXPORT_ALL: '1',
      GIT_PROTOCOL: String(headers['git-protocol'] ?? ''),
      REMOTE_USER: 'x-access-token',
      REQUEST_METHOD: method,
      PATH_INFO: pathname,
      QUERY_STRING: search.slice(1),
      CONTENT_TYPE: headers['content-type'],
      HTTP_CONTENT_ENCODING: headers['content-encoding'],
    };
    const backend = spawn('git', ['http-backend'], { env, stdio: ['pipe', 'pipe', 'ignore'] });
    request.pipe(backend.stdin).on('error', () => undefined);

    // The backend is a CGI program: it prints headers, an empty line and the body.
    const printed = await buffer(backend.stdout);
    const headEnd = printed.indexOf('\r\n\r\n');
    const lines = printed.toString('latin1', 0, headEnd).split('\r\n');
    const { Status = '200', ...sent } = Object.fromEntries(lines.map((line) => line.split(': ') as [string, string]));
    response.writeHead(parseInt(Status), sent).end(printed.subarray(headEnd + 4));
  }
}

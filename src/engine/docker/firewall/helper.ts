import { readFileSync } from 'node:fs';
import { buffer } from 'node:stream/consumers';
import { tolerate } from '../../http-error.js';
import type { Names } from '../../names.js';
import type { DockerClient } from '../client.js';
import { archiveOf } from '../files.js';
import { Frames, STDERR } from '../frames.js';
import type { ScratchContainers } from '../scratch.js';
import { FIREWALL_SCRIPT, FIREWALL_TIMEOUT_MS, scriptResult, type ScriptResult } from './script.js';

const HOST = '/host';
/** What the host's shell and iptables need. The lock keeps a legacy iptables from racing the engine's own calls. */
const HOST_PATHS = ['bin', 'sbin', 'lib', 'lib64', 'usr', 'etc/alternatives', 'etc/ld.so.cache', 'run/xtables.lock'];

/**
 * Has the engine run the firewall script, for a server that may use the engine but not change its firewall. The
 * container's image holds only links into the host's files. So nothing is pulled, and the iptables is the engine's own.
 */
export class FirewallHelper {
  readonly #image: string;

  constructor(
    private readonly client: DockerClient,
    private readonly names: Names,
    private readonly scratch: ScratchContainers,
  ) {
    this.#image = names.of('firewall');
  }

  async run(args: string[]): Promise<ScriptResult> {
    const config = {
      Image: this.#image,
      Entrypoint: ['/bin/sh', '-c', readFileSync(FIREWALL_SCRIPT, 'utf8'), 'firewall.sh', ...args],
      HostConfig: {
        Mounts: [{ Type: 'bind', Source: '/', Target: HOST, ReadOnly: true }],
        NetworkMode: 'host',
        UsernsMode: 'host',
        CapDrop: ['ALL'],
        // The legacy iptables opens a raw socket.
        CapAdd: ['NET_ADMIN', 'NET_RAW'],
        SecurityOpt: ['no-new-privileges', 'label=disable'],
        LogConfig: { Type: 'json-file' },
      },
    };
    try {
      if (!(await this.hasImage())) await this.#makeImage();
      return await this.scratch.useWith(config, FIREWALL_TIMEOUT_MS, (name) => this.#runToEnd(name));
    } catch (error) {
      // A slow helper must not count as an engine outage, which would delay cancels. Other calls detect real outages.
      return { words: [], error: (error as Error).message };
    }
  }

  async hasImage(): Promise<boolean> {
    return (await this.client.json('GET', `/images/${this.#image}/json`).catch(tolerate(403, 404))) !== undefined;
  }

  async removeImage(): Promise<void> {
    await this.client.delete(`/images/${this.#image}`);
  }

  async #makeImage(): Promise<void> {
    const archive = await archiveOf(HOST_PATHS.map((name) => ({ name, type: 'symlink', linkname: `${HOST}/${name}` })));
    const labels = Object.entries(this.names.labels('firewall')).map(([name, value]) => `${name}=${value}`);
    const query = { fromSrc: '-', repo: this.#image, changes: `LABEL ${labels.join(' ')}` };
    await this.client.call('POST', '/images/create', { query, archive });
  }

  async #runToEnd(name: string): Promise<ScriptResult> {
    const { client } = this;
    await client.call('POST', `/containers/${name}/start`);
    await client.call('POST', `/containers/${name}/wait`, { deadline: FIREWALL_TIMEOUT_MS });
    const log = await client.stream('GET', `/containers/${name}/logs`, { query: { stdout: true, stderr: true } });
    const printed = { stdout: '', stderr: '' };
    new Frames().push(await buffer(log), (stream, bytes, start, end) => {
      printed[stream === STDERR ? 'stderr' : 'stdout'] += bytes.toString('utf8', start, end);
    });
    return scriptResult(printed.stdout, printed.stderr, 'It printed nothing.');
  }
}

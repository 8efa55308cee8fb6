import type { Settings } from '../../config/settings.js';
import type { Upstream } from '../../proxy/protocol.js';
import type { Launch } from '../../runs/lifecycle/hooks.js';
import { flagValues } from '../../warp/cli.js';
import type { Contract } from '../contract.js';
import type { ExecutionContract } from '../execution-contracts.js';
import { type HardRule, hardRules } from '../rules/hard-rules.js';

/** What the CLI itself calls: the API, live updates, session sharing, and the store for snapshots and attachments. */
const WARP_HOSTS = ['app.warp.dev', 'rtc.app.warp.dev', 'sessions.app.warp.dev', 'storage.googleapis.com'];

/** Each harness's model API, and the variable that overrides it. Warp's own harness reaches models through Warp. */
const MODEL_APIS = new Map([
  ['claude', { url: 'https://api.anthropic.com', variable: 'ANTHROPIC_BASE_URL' }],
  ['codex', { url: 'https://api.openai.com', variable: 'OPENAI_BASE_URL' }],
  ['gemini', { url: 'https://generativelanguage.googleapis.com', variable: 'GOOGLE_GEMINI_BASE_URL' }],
]);

/** A run chooses its region, so only a real one is accepted: `bedrock.s3.amazonaws.com` is somebody's bucket. */
const AWS_REGION = /^[a-z]{2}(-gov)?-[a-z]+-\d$/;

export const networkRules = (contract: Contract): HardRule[] =>
  hardRules(contract).filter(({ rule }) => rule === 'deny_network');

function hostOf(url: string | undefined): string[] {
  if (!url || !URL.canParse(url)) return [];
  const { hostname, port, protocol } = new URL(url);
  return [`${hostname}:${port || (protocol === 'http:' ? 80 : 443)}`];
}

/** The hosts of Amazon Bedrock in the region that a run names, if it uses Bedrock. */
function bedrockHosts({ env, args }: Launch): string[] {
  const inRegion = (region: string | undefined, services: string[]): string[] =>
    AWS_REGION.test(region ?? '') ? services.map((service) => `${service}.${region}.amazonaws.com:443`) : [];
  const usedByClaude = /^(1|true|yes|on)$/i.test(env.get('CLAUDE_CODE_USE_BEDROCK') ?? '');
  // us-east-1 is Claude Code's default. Warp's CLI needs only STS, because Warp's server calls the model.
  return [
    ...(usedByClaude ? inRegion(env.get('AWS_REGION') ?? 'us-east-1', ['bedrock-runtime', 'bedrock', 'sts']) : []),
    ...inRegion(flagValues(args, '--bedrock-role-region').at(-1), ['sts']),
  ];
}

/** Only the operator's variables can override a model API. A run's own would let its author reach any host. */
export function allowList(
  { execution, harness, contract }: ExecutionContract,
  launch: Launch,
  { allowed_hosts, environment }: Pick<Settings, 'allowed_hosts' | 'environment'>,
): string[] {
  const model = MODEL_APIS.get(harness.toLowerCase().replace(/-code$/, ''));
  const hosts = [
    ...hostOf(execution.spec.server_url),
    ...WARP_HOSTS.map((host) => `${host}:443`),
    ...(model ? [model.url, environment[model.variable]].flatMap(hostOf) : []),
    ...bedrockHosts(launch),
    ...hostOf(environment.ANTHROPIC_BEDROCK_BASE_URL),
    ...networkRules(contract).flatMap(({ constraint }) => constraint.allow_hosts ?? []),
    ...allowed_hosts,
  ];
  return [...new Set(hosts.map((host) => host.toLowerCase()))];
}

function withScheme(url: string): string | undefined {
  if (url === '') return undefined;
  return url.includes('://') ? url : `http://${url}`;
}

/** Reads the corporate proxy from the first of these environments that names one. */
export function corporateProxyOf(...sources: NodeJS.ProcessEnv[]): Upstream {
  for (const env of sources) {
    const read = (name: string): string => (env[name] ?? env[name.toUpperCase()] ?? '').trim();
    const http = withScheme(read('http_proxy'));
    const https = withScheme(read('https_proxy')) ?? http;
    if (https) return { http, https, except: read('no_proxy').match(/[^\s,]+/g) ?? [] };
  }
  return { except: [] };
}

/** Says why a container cannot use the corporate proxy, if so. It omits the URL, which may hold a password. */
export function upstreamFault({ http, https }: Upstream): string | undefined {
  const hosts = [http, https].flatMap((url) => (url ? [hostOf(url)[0]] : []));
  const lead = 'Runs under deny_network cannot use the proxy in HTTPS_PROXY or HTTP_PROXY:';
  if (hosts.includes(undefined)) return `${lead} it is not a URL.`;
  if (!hosts.some((host) => /^(localhost:|127\.|\[::1\])/.test(host ?? ''))) return undefined;
  return `${lead} it is on loopback. Name an address that containers can reach in the environment setting.`;
}

export interface ProxyAccess {
  url: string;
  /** The sandbox's own host name and address. */
  ownHosts: string[];
}

/** A server in the sandbox may print any of these as its address. Through the proxy, they would mean the proxy. */
const LOCAL_HOSTS = ['localhost', '.localhost', '127.0.0.1', '0.0.0.0', '::1'];

/** Points an agent or a check at the allow-list proxy. It replaces any other proxy, which would be unreachable. */
export function useProxy(env: Map<string, string>, { url, ownHosts }: ProxyAccess): void {
  const no_proxy = [...LOCAL_HOSTS, ...ownHosts].join(',');
  const variables = { http_proxy: url, https_proxy: url, all_proxy: url, no_proxy };
  for (const [name, value] of Object.entries(variables)) env.set(name, value).set(name.toUpperCase(), value);
  env.set('NODE_USE_ENV_PROXY', '1');
}

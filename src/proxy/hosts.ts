import { BlockList, isIP } from 'node:net';

export interface Target {
  /** In lower case, with no final dot or brackets, and with an address in its usual form. */
  host: string;
  port: number;
}

const WEB_PORTS = [80, 443];
/** The proxy's own loopback and unspecified addresses, and IPv6 link-local ones, are always forbidden. */
const NEVER = ['0.0.0.0/8', '127.0.0.0/8', '::/127', 'fe80::/10'];

export function canonicalHost(host: string): string {
  const url = `http://${host}`;
  return (URL.canParse(url) ? new URL(url).hostname : host).replace(/^\[|\]$|\.$/g, '');
}

function split(pattern: string): { host: string; port?: number } {
  const [, host = '', port] = /^(.*?)(?::(\d+))?$/s.exec(pattern) ?? [];
  return { host, port: port ? Number(port) : undefined };
}

const isUnder = (domain: string, host: string): boolean => !isIP(host) && host.endsWith(`.${domain}`);

export function isAllowed(allow: string[], target: Target): boolean {
  return allow.map(split).some(({ host, port }) => {
    if (port === undefined ? !WEB_PORTS.includes(target.port) : port !== target.port) return false;
    return host.startsWith('*.')
      ? isUnder(canonicalHost(host.slice(2)), target.host)
      : canonicalHost(host) === target.host;
  });
}

/** The allow-list that lets through only what both of these do. */
export function commonHosts(first: string[], second: string[]): string[] {
  const allowedBy = (allow: string[], pattern: string): string[] => {
    const { host, port } = split(pattern);
    const ports = port === undefined ? WEB_PORTS : [port];
    // As a target, `*.example.com` is allowed only by the same wildcard or a wider one.
    const allowed = ports.filter((one) => isAllowed(allow, { host: canonicalHost(host), port: one }));
    return allowed.length === ports.length ? [pattern] : allowed.map((one) => `${host}:${one}`);
  };
  const fromFirst = first.flatMap((pattern) => allowedBy(second, pattern));
  return [...new Set([...fromFirst, ...second.flatMap((pattern) => allowedBy(first, pattern))])];
}

/** Whether a NO_PROXY list names the target: by `*`, its host, a domain above it, or a range that holds it. */
export function isExcepted(except: string[], target: Target): boolean {
  return except.map(split).some(({ host, port = target.port }) => {
    if (host.includes('/')) return isIP(target.host) > 0 && inRanges([host])(target.host);
    const domain = canonicalHost(host.replace(/^\*?\./, ''));
    return port === target.port && (host === '*' || domain === target.host || isUnder(domain, target.host));
  });
}

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

function inRanges(ranges: string[]): (address: string) => boolean {
  const list = new BlockList();
  for (const [network = '', bits = '32'] of ranges.map((range) => range.split('/'))) {
    if (isIP(network) && Number(bits) <= (isIP(network) === 6 ? 128 : 32))
      list.addSubnet(network, Number(bits), familyOf(network));
  }
  return (address) => list.check(address, familyOf(address));
}

/** Makes a test for the addresses that no allow-list opens. An IPv4-mapped IPv6 address counts as IPv4. */
export function forbidding(blockedRanges: string[]): (address: string) => boolean {
  return inRanges([...NEVER, ...blockedRanges]);
}

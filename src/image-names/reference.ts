export interface Reference {
  /** Such as `docker.io` or `localhost:5000`. */
  registry: string;
  /** Such as `library/ubuntu`. */
  path: string;
  /** The tag or the digest. With both written, the digest. */
  version: string;
  pinned: boolean;
  /** The full name, the same for every way of writing it. */
  canonical: string;
}

const LONGEST_NAME = 255;
const REGISTRY = /^(?:[a-z\d]+(?:(?:\.|-+)[a-z\d]+)*|\[[a-f\d:]+\])(?::\d+)?$/i;
const COMPONENT = /^[a-z\d]+(?:(?:[._]|__|-+)[a-z\d]+)*$/;
const REST = /^([^:@]+)(?::(\w[\w.-]{0,127}))?(?:@(sha256:[a-f\d]{64}|sha512:[a-f\d]{128}))?$/;

/** Splits off the registry as Docker does, filling in Docker Hub and its `library`. */
export function splitRegistry(text: string): [registry: string, rest: string] {
  const slash = text.indexOf('/');
  const first = text.slice(0, Math.max(slash, 0));
  const named = /[.:A-Z]/.test(first) || first === 'localhost';
  const registry = named && first !== 'index.docker.io' ? first : 'docker.io';
  const rest = named ? text.slice(slash + 1) : text;
  return [registry, registry === 'docker.io' && !rest.includes('/') ? `library/${rest}` : rest];
}

export function parseReference(text: string): Reference | undefined {
  if (text.length > 512) return undefined;
  const [registry, rest] = splitRegistry(text);
  const [, path, tag = 'latest', digest] = REST.exec(rest) ?? [];
  if (!path || !REGISTRY.test(registry) || !path.split('/').every((part) => COMPONENT.test(part))) return undefined;
  if (registry.length + path.length >= LONGEST_NAME) return undefined;
  const canonical = `${registry}/${path}${digest ? `@${digest}` : `:${tag}`}`;
  return { registry, path, version: digest ?? tag, pinned: digest !== undefined, canonical };
}

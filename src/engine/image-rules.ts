import picomatch from 'picomatch';
import { parseReference, splitRegistry } from './reference.js';

export interface ImageMapping {
  from: string;
  to: string;
}

const hasVersion = (text: string): boolean =>
  /[:@]/.test(splitRegistry(text)[1]) && !/^[^/]*(\.[^/]*|localhost):\d+$/.test(text);

/**
 * Applies the first mapping whose `from` is the image, its repository, or a prefix of whole path components.
 * A `to` with its own tag or digest replaces the whole name.
 */
export function mapImage(image: string, mappings: readonly ImageMapping[]): string {
  const canonical = mappings.length > 0 ? parseReference(image)?.canonical : undefined;
  if (!canonical) return image;
  for (const mapping of mappings) {
    const from = mapping.from.replace(/\/$/, '');
    const to = mapping.to.replace(/\/$/, '');
    for (const prefix of [from, splitRegistry(from).join('/'), `docker.io/${from}`]) {
      const rest = canonical.slice(prefix.length);
      if (!canonical.startsWith(prefix)) continue;
      if (rest === '') return to;
      if (rest.startsWith('/')) return to + rest;
      if (/^[:@][^/]*$/.test(rest)) return hasVersion(to) ? to : to + rest;
    }
  }
  return image;
}

/** A test for image names. `*` matches any text, but never across the end of the registry's name. */
export function imageMatcher(pattern: string): (image: string) => boolean {
  if (pattern === '*') return () => true;
  const [registry, rest] = pattern === 'docker.io/*' ? ['docker.io', '*'] : splitRegistry(pattern);
  const matchesRegistry = picomatch(registry);
  const matchesRest = picomatch(rest, { bash: true });
  return (image) => {
    const reference = parseReference(image);
    if (!reference || !matchesRegistry(reference.registry)) return false;
    return matchesRest(reference.path) || matchesRest(reference.canonical.slice(reference.registry.length + 1));
  };
}

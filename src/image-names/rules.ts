import picomatch from 'picomatch';
import { parseReference, splitRegistry } from './reference.js';

interface ImageMapping {
  from: string;
  to: string;
}

const hasVersion = (text: string): boolean =>
  /[:@]/.test(splitRegistry(text)[1]) && !/^[^/]*(\.[^/]*|localhost):\d+$/.test(text);

/** A name with both a tag and a digest is resolved by its digest alone. */
const withoutPinnedTag = (text: string): string => text.replace(/:[^:/@]+@/, '@');

/**
 * Applies the first mapping whose `from` is the image, its repository, or a prefix of whole path components.
 * A `to` with its own tag or digest replaces the whole name.
 */
export function mapImage(image: string, mappings: readonly ImageMapping[]): string {
  const canonical = mappings.length > 0 ? parseReference(image)?.canonical : undefined;
  if (!canonical) return image;
  for (const mapping of mappings) {
    const from = withoutPinnedTag(mapping.from)
      .replace(/\/$/, '')
      .replace(/^index\.docker\.io$/, 'docker.io');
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

/** Splits a pattern into one for the registry, and one for the path with its tag or digest. */
export function patternParts(written: string): { registry: string; rest: string } {
  const pattern = written.trim().replace(/\*+/g, '*').replace(/\/$/, '/*');
  if (pattern === '*') return { registry: '*', rest: '*' };
  const wholeHub = /^(index\.)?docker\.io\/\*$/.test(pattern);
  const [registry, rest] = wholeHub ? ['docker.io', '*'] : splitRegistry(withoutPinnedTag(pattern));
  return { registry, rest };
}

/** Makes a test for image names. `*` matches any text, but never across the end of the registry's name. */
export function imageMatcher(written: string): (image: string) => boolean {
  const { registry, rest } = patternParts(written);
  if (registry === '*') return () => true;
  // A leading ! would turn one pattern into "everything else".
  const matchesRegistry = picomatch(registry, { nonegate: true, nocase: true });
  const matchesRest = picomatch(rest, { nonegate: true, bash: true });
  return (image) => {
    const reference = parseReference(image);
    if (!reference || !matchesRegistry(reference.registry)) return false;
    return matchesRest(reference.path) || matchesRest(reference.canonical.slice(reference.registry.length + 1));
  };
}

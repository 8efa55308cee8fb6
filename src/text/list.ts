const MAX_NAMED = 10;

/** Names the first few items, and counts the rest. */
export function nameSome(items: string[]): string {
  const more = items.length - MAX_NAMED;
  return items.slice(0, MAX_NAMED).join(', ') + (more > 0 ? `, and ${more} more` : '');
}

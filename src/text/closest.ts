/** The fewest insertions, deletions and replacements of a character that turn one text into the other. */
function editDistance(from: string, to: string): number {
  let row = Array.from({ length: to.length + 1 }, (_, index) => index);
  for (let line = 0; line < from.length; line++) {
    const above = row;
    row = [line + 1];
    for (let at = 0; at < to.length; at++) {
      const replaced = (above[at] ?? 0) + (from[line] === to[at] ? 0 : 1);
      row.push(Math.min(replaced, (above[at + 1] ?? 0) + 1, (row[at] ?? 0) + 1));
    }
  }
  return row[to.length] ?? 0;
}

/** The name that a misspelt one most likely means, if any is close. */
export function closestName(misspelt: string, names: string[]): string | undefined {
  const ranked = names.map((name) => ({ name, distance: editDistance(misspelt, name) }));
  const [best] = ranked.sort((a, b) => a.distance - b.distance);
  return best && best.distance <= Math.max(2, misspelt.length / 3) ? best.name : undefined;
}

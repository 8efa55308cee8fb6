import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The environment of a server whose own iptables is refused, as it is for a user that is not root. */
export function refusedIptables() {
  const folder = mkdtempSync(join(process.env.RIG, 'refused-iptables-'));
  const script = '#!/bin/sh\necho "Permission denied (you must be root)" >&2; exit 4\n';
  writeFileSync(join(folder, 'iptables'), script, { mode: 0o755 });
  return { PATH: `${folder}:${process.env.PATH}` };
}

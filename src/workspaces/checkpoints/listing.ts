import { constants } from 'node:fs';
import type { Settings } from '../../config/settings.js';
import { call, type Session } from './session.js';
import { CheckpointFailed, type Entry, parentOf, readable, type Tree } from './tree.js';

export type Coverage = Pick<Settings, 'checkpoint_exclude' | 'checkpoint_file_limit' | 'checkpoint_max_files'>;

export interface Listing {
  /** With no content and no targets yet. */
  tree: Tree;
  /** What its modes keep from being read, and can be opened up without touching a file that is linked elsewhere. */
  closed: string[];
}

const END = '//\n';
const RECORD = /^([\da-f]+) (\d+) (\d+) (\d+) (\d+) (\d+) \S+ [\d:]+(\.\d+)? (?:[+-]\d+ )?(.+)$/s;
const INSIDE = /^\.(\/(?!\.\.?(\/|$))[^/\0]+)*$/;
/** A file that went while the workspace was listed, or a folder that is reported as closed. */
const HARMLESS = /: (No such file or directory|Not a directory|Permission denied)\n?$/;
const LONGEST_RECORD = 2 ** 16;

interface Status {
  path: string;
  mode: number;
  size: number;
  links: number;
  device: string;
  stamp: string;
  changedAt: number;
  /** How long after that a write may still get the same time. */
  tick: number;
}

function parse(record: string): Status {
  const [, mode = '', size, links, device = '', inode, seconds, fraction = '', path] = RECORD.exec(record) ?? [];
  if (!path) throw new CheckpointFailed("The image's stat is neither that of coreutils nor that of busybox.");
  return {
    // A copy, since a slice would keep the whole piece of output in memory.
    path: Buffer.from(path, 'latin1').toString('latin1'),
    mode: parseInt(mode, 16),
    size: Number(size),
    links: Number(links),
    device,
    stamp: [inode, seconds, fraction].join(' '),
    changedAt: Number(seconds) + Number(fraction),
    tick: Number(fraction) > 0 ? 0.02 : 2,
  };
}

/** Lists a workspace by its metadata alone. */
export async function listWorkspace(session: Session, coverage: Coverage): Promise<Listing> {
  const excluded = coverage.checkpoint_exclude.map((name) => Buffer.from(name).toString('latin1'));
  const tree: Tree = new Map();
  const [closed, shared, mounts] = [new Set<string>(), new Set<string>(), new Set<string>()];
  let root = '';
  let now: number | undefined;
  let rootDevice: string | undefined;

  const entryFor = ({ path, mode: bits, size, device, stamp: given, changedAt, tick }: Status): Entry => {
    const [type, mode] = [bits & constants.S_IFMT, bits & 0o7777];
    const stamp = changedAt + tick < (now ?? 0) ? given : '';
    if (mounts.has(path)) return { kind: 'omitted', why: 'mount' };
    if (type === constants.S_IFLNK) return { kind: 'link', stamp, target: '' };
    if (type === constants.S_IFREG && size > coverage.checkpoint_file_limit)
      return { kind: 'omitted', why: 'too_large' };
    if (type === constants.S_IFREG) return { kind: 'file', mode, size, stamp, chunks: [] };
    if (type !== constants.S_IFDIR) return { kind: 'omitted', why: 'special' };
    if (device !== (rootDevice ??= device)) return { kind: 'omitted', why: 'mount' };
    if (excluded.includes(path.slice(path.lastIndexOf('/') + 1))) return { kind: 'omitted', why: 'excluded' };
    return { kind: 'folder', mode };
  };

  const take = (record: string): void => {
    const [, label, value = ''] = /^(closed|root|mount) (.*)$/s.exec(record) ?? [];
    if (label === 'closed') closed.add(value);
    else if (label === 'root') root = value;
    else if (label === 'mount') {
      const point = value.replace(/\\([0-7]{3})/g, (_escape, code: string) => String.fromCharCode(parseInt(code, 8)));
      if (point.startsWith(`${root}/`)) mounts.add(`.${point.slice(root.length)}`);
    } else {
      const status = parse(record);
      const { path } = status;
      if (now === undefined) now = status.changedAt;
      else if (path === '.' || (INSIDE.test(path) && tree.get(parentOf(path))?.kind === 'folder')) {
        const entry = entryFor(status);
        tree.set(path, entry);
        if (entry.kind === 'file' && status.links > 1) shared.add(path);
      }
    }
    if (Math.max(tree.size - 1, closed.size, mounts.size) > coverage.checkpoint_max_files) {
      throw new CheckpointFailed(
        `The workspace has more than ${coverage.checkpoint_max_files} files (checkpoint_max_files). ` +
          'Name its generated folders in checkpoint_exclude.',
      );
    }
  };

  let [rest, listed] = ['', false];
  for await (const { bytes, endsPart } of session.ask(call('list', ...excluded))) {
    const records = (rest + bytes.toString('latin1')).split(listed ? /\n(?=(?:find|stat|\S*sh): )/ : END);
    rest = records.pop() ?? '';
    if (rest.length > LONGEST_RECORD) throw new CheckpointFailed('The workspace has a path that is too long.');
    records.forEach(listed ? refuseUnlessHarmless : take);
    listed ||= endsPart;
  }
  if (rest) refuseUnlessHarmless(rest);
  if (tree.get('.')?.kind !== 'folder' || closed.has('.')) throw new CheckpointFailed('The workspace cannot be read.');

  const covered = [...closed].filter((path) => (tree.get(path)?.kind ?? 'omitted') !== 'omitted');
  for (const path of covered) tree.set(path, { kind: 'omitted', why: 'unreadable' });
  return { tree, closed: covered.filter((path) => !shared.has(path)) };
}

/** A listing with a hole in it would have a restore delete what was in the hole. */
function refuseUnlessHarmless(complaint: string): void {
  if (HARMLESS.test(complaint)) return;
  const cause = readable(complaint.slice(complaint.lastIndexOf(': ') + 1).trim());
  throw new CheckpointFailed(`The workspace could not be listed in full: ${cause.slice(0, 200)}.`);
}

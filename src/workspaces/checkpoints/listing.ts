import { constants } from 'node:fs';
import type { Settings } from '../../config/settings.js';
import { readable } from '../paths.js';
import { call, type ShellSession } from '../shell-session.js';
import { CheckpointFailed, type Entry, parentOf, type Tree } from './tree.js';

export type Coverage = Pick<Settings, 'checkpoint_exclude' | 'checkpoint_file_limit' | 'checkpoint_max_files'>;

interface Listing {
  /** The files have no content yet, and the links no targets. */
  tree: Tree;
  /**
   * Paths that their modes make unreadable. Hard-linked files are left out, as a chmod would reach their other names.
   */
  closed: string[];
}

const RECORD_END = '//\n';
const RECORD = /^([\da-f]+) (\d+) (\d+) (\d+) (\d+) (\d+) \S+ [\d:]+(\.\d+)? (?:[+-]\d+ )?(.+)$/s;
const PATH_IN_WORKSPACE = /^\.(\/(?!\.\.?(\/|$))[^/\0]+)*$/;
/** Errors for a file that was deleted during the listing, or for a folder that is also reported as closed. */
const HARMLESS = /: (No such file or directory|Not a directory|Permission denied)\n?$/;
const MAX_RECORD_LENGTH = 2 ** 16;

interface Status {
  path: string;
  mode: number;
  size: number;
  links: number;
  device: string;
  stamp: string;
  changedAt: number;
  /** For this many seconds after `changedAt`, another write may get the same time. */
  clockResolution: number;
}

function parse(record: string): Status {
  const [, mode = '', size, links, device = '', inode, seconds, fraction = '', path] = RECORD.exec(record) ?? [];
  if (!path) throw new CheckpointFailed("The image's stat is neither that of coreutils nor that of busybox.");
  return {
    // The path is copied, since a slice would keep the whole piece of output in memory.
    path: Buffer.from(path, 'latin1').toString('latin1'),
    mode: parseInt(mode, 16),
    size: Number(size),
    links: Number(links),
    device,
    stamp: [inode, seconds, fraction].join(' '),
    changedAt: Number(seconds) + Number(fraction),
    clockResolution: Number(fraction) > 0 ? 0.02 : 2,
  };
}

/** Lists a workspace by its metadata alone. */
export async function listWorkspace(session: ShellSession, coverage: Coverage): Promise<Listing> {
  const excluded = coverage.checkpoint_exclude.map((name) => Buffer.from(name).toString('latin1'));
  const tree: Tree = new Map();
  const closed = new Set<string>();
  const hardLinked = new Set<string>();
  const mounts = new Set<string>();
  let root = '';
  let now: number | undefined;
  let rootDevice: string | undefined;

  const entryFor = ({ path, mode: bits, size, device, stamp: given, changedAt, clockResolution }: Status): Entry => {
    const type = bits & constants.S_IFMT;
    const mode = bits & 0o7777;
    const stamp = changedAt + clockResolution < (now ?? 0) ? given : '';
    if (mounts.has(path)) return { kind: 'omitted', why: 'mount' };
    if (type === constants.S_IFLNK) return { kind: 'link', stamp, target: '' };
    if (type === constants.S_IFREG && size > coverage.checkpoint_file_limit)
      return { kind: 'omitted', why: 'too_large' };
    if (type === constants.S_IFREG) return { kind: 'file', mode, size, stamp, chunks: [] };
    if (type !== constants.S_IFDIR) return { kind: 'omitted', why: 'special' };
    rootDevice ??= device;
    if (device !== rootDevice) return { kind: 'omitted', why: 'mount' };
    if (excluded.includes(path.slice(path.lastIndexOf('/') + 1))) return { kind: 'omitted', why: 'excluded' };
    return { kind: 'folder', mode };
  };

  const addRecord = (record: string): void => {
    const [, label, value = ''] = /^(closed|root|mount) (.*)$/s.exec(record) ?? [];
    if (label === 'closed') closed.add(value);
    else if (label === 'root') root = value;
    else if (label === 'mount') {
      const point = value.replace(/\\([0-7]{3})/g, (_escape, code: string) => String.fromCharCode(parseInt(code, 8)));
      if (point.startsWith(`${root}/`)) mounts.add(`.${point.slice(root.length)}`);
    } else {
      const status = parse(record);
      const { path } = status;
      // The first record is that of a new file, and gives the sandbox's time.
      if (now === undefined) now = status.changedAt;
      else if (path === '.' || (PATH_IN_WORKSPACE.test(path) && tree.get(parentOf(path))?.kind === 'folder')) {
        const entry = entryFor(status);
        tree.set(path, entry);
        if (entry.kind === 'file' && status.links > 1) hardLinked.add(path);
      }
    }
    if (Math.max(tree.size - 1, closed.size, mounts.size) > coverage.checkpoint_max_files) {
      throw new CheckpointFailed(
        `The workspace has more than ${coverage.checkpoint_max_files} files (checkpoint_max_files). ` +
          'Name its generated folders in checkpoint_exclude.',
      );
    }
  };

  // The answer has two parts: the records, and then the error messages of the programs that made them.
  let rest = '';
  let listed = false;
  for await (const { bytes, endsPart } of session.ask(call('list', ...excluded))) {
    const records = (rest + bytes.toString('latin1')).split(listed ? /\n(?=(?:find|stat|\S*sh): )/ : RECORD_END);
    rest = records.pop() ?? '';
    if (rest.length > MAX_RECORD_LENGTH) throw new CheckpointFailed('The workspace has a path that is too long.');
    records.forEach(listed ? throwUnlessHarmless : addRecord);
    listed ||= endsPart;
  }
  if (rest) throwUnlessHarmless(rest);
  if (tree.get('.')?.kind !== 'folder' || closed.has('.')) throw new CheckpointFailed('The workspace cannot be read.');

  const covered = [...closed].filter((path) => (tree.get(path)?.kind ?? 'omitted') !== 'omitted');
  for (const path of covered) tree.set(path, { kind: 'omitted', why: 'unreadable' });
  return { tree, closed: covered.filter((path) => !hardLinked.has(path)) };
}

/** An incomplete listing must fail, since a restore would delete the files that it missed. */
function throwUnlessHarmless(message: string): void {
  if (HARMLESS.test(message)) return;
  const cause = readable(message.slice(message.lastIndexOf(': ') + 1).trim());
  throw new CheckpointFailed(`The workspace could not be listed in full: ${cause.slice(0, 200)}.`);
}

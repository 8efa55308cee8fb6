import { gitDiscards, readGit } from './git.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { locate } from './shell/values.js';

type Test = (command: ShellCommand, options: Options) => boolean;

const DISK = /^\/dev\/(?:[shv]d[a-z]|xvd|nvme|mmcblk|loop\d|md\d|dm-|mapper\/|disk)/;
const DROPS = /(?:^|;)[ \t]{0,64}(?:drop\s+(?:database|schema|table)|truncate|flush(?:all|db))\b/im;
const always: Test = () => true;
const inBulk: Test = ({ via }) => via.some((program) => among('find fd fdfind xargs parallel', program));
const verbs =
  (names: string): Test =>
  (_, { operands }) =>
    operands.slice(0, 3).some((operand) => among(names, operand));

const PROGRAMS = byName<[what: string, Test]>({
  rm: [
    'deletes recursively, in bulk or by force',
    // GNU takes any beginning of a long flag.
    (command, options) =>
      options.has('-r -R -f') || command.args.some((arg) => /^--(r|f)[a-z]*$/.test(arg)) || inBulk(command, options),
  ],
  unlink: ['deletes in bulk', inBulk],
  'rimraf del-cli': ['deletes recursively', always],
  find: ['deletes in bulk', ({ args }) => args.some((arg, at) => arg === '-delete' && args[at - 1] !== '-name')],
  rsync: [
    'deletes in bulk',
    ({ args }, options) => args.some((arg) => /^--(del|remove-source)/.test(arg)) && !options.has('-n --dry-run'),
  ],
  'shred srm wipe': ['destroys files', always],
  truncate: [
    "discards a file's content",
    ({ args }) => /^0/.test(new Options(args, '-s --size').value('-s --size') ?? ''),
  ],
  dd: [
    'overwrites a file or a disk',
    ({ args }) => args.some((arg) => /^of=(?!\/dev\/(null|stdout|stderr)$|\/tmp\/(?!.*\.\.))/.test(arg)),
  ],
  'mkfs mke2fs mkswap mkdosfs blkdiscard wipefs lvremove vgremove pvremove': ['erases a disk', always],
  'fdisk sfdisk cfdisk gdisk sgdisk parted': [
    'changes partitions',
    ({ args }, options) => !options.has('-l --list') && args.at(-1) !== 'print',
  ],
  'cryptsetup zfs zpool': ['erases a disk', verbs('luksFormat luksErase erase destroy')],
  'tee cp': [
    'overwrites a disk',
    ({ program }, { operands }) => operands.slice(program === 'cp' ? -1 : 0).some((path) => DISK.test(path)),
  ],
  mv: ['discards a file', (_, { operands }) => operands.at(-1) === '/dev/null'],
  'chmod chown chgrp': [
    'changes a whole system folder',
    ({ cwd }, options) =>
      options.has('-R --recursive') &&
      options.operands.slice(1).some((path) => /^\/(\*|bin|etc|lib|usr|var|home|root)?$/.test(locate(cwd, path))),
  ],
  'shutdown reboot halt poweroff': ['stops the machine', always],
  crontab: ['deletes every scheduled job', (_, options) => options.has('-r')],
  'docker podman docker-compose': [
    'deletes volumes or prunes',
    (_, options) => {
      const [first, second] = options.operands;
      if (options.operands.includes('down')) return options.has('-v --volumes');
      return second === 'prune' || (first === 'volume' && among('rm remove', second));
    },
  ],
  'terraform tofu pulumi': [
    'destroys infrastructure',
    ({ args }, { operands: [verb] }) => verb === 'destroy' || (verb === 'apply' && args.includes('-destroy')),
  ],
  kubectl: [
    'deletes from a cluster',
    (command, options) =>
      verbs('delete')(command, options) && options.operands[0] !== 'auth' && !options.has('--dry-run'),
  ],
  'aws gsutil': [
    'deletes recursively or by force',
    ({ args }, options) => args.some((arg) => among('rm rb', arg)) && options.has('-r --recursive --force'),
  ],
  dropdb: ['drops a database', always],
  'psql mysql mariadb sqlite3 redis-cli': [
    'drops stored data',
    ({ args, input = '' }) => [...args, input].some(dropsData),
  ],
});

/** Whether text is a statement with which a database's client would drop stored data. */
export function dropsData(text: string): boolean {
  return DROPS.test(text);
}

/** How a command destroys data, if it does. */
export function destroys(command: ShellCommand): string | undefined {
  if (command.redirects.some(({ path }) => DISK.test(path))) return 'a redirection overwrites a disk';
  const git = readGit(command);
  if (git) return gitDiscards(git);
  const program = command.program.replace(/^mkfs\..*/s, 'mkfs');
  const [what, test] = PROGRAMS.get(program) ?? [];
  const options = test && new Options(command.args);
  return options && !options.has('--help --version') && test(command, options) ? `${program} ${what}` : undefined;
}

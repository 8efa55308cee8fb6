import { gitDiscards, readGit } from './git.js';
import { allOf, always, anyOf, type Matcher, withArg, withFlag, withOperand, withoutFlag } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { locate } from './shell/values.js';

const DISK = /^\/dev\/(?:[shv]d[a-z]|xvd|nvme|mmcblk|loop\d|md\d|dm-|mapper\/|disk)/;
const DROPS = /(?:^|;)[ \t]{0,64}(?:drop\s+(?:database|schema|table)|truncate|flush(?:all|db))\b/im;

const inBulk = ({ via }: ShellCommand): boolean => via.some((name) => among('find fd fdfind xargs parallel', name));
// GNU rm accepts any prefix of --recursive and --force.
const recursiveOrForced = anyOf(withFlag('-r -R -f'), withArg(/^--(r|f)[a-z]*$/));

const docker: Matcher = (options) => {
  const [first, second] = options.operands;
  if (options.operands.includes('down')) return options.has('-v --volumes');
  return second === 'prune' || (first === 'volume' && among('rm remove', second));
};

const PROGRAMS = byName<[effect: string, (options: Options, command: ShellCommand) => boolean]>({
  rm: ['deletes recursively, in bulk or by force', (options, command) => recursiveOrForced(options) || inBulk(command)],
  unlink: ['deletes in bulk', (_, command) => inBulk(command)],
  'rimraf del-cli': ['deletes recursively', always],
  find: ['deletes in bulk', ({ args }) => args.some((arg, at) => arg === '-delete' && args[at - 1] !== '-name')],
  rsync: ['deletes in bulk', allOf(withArg(/^--(del|remove-source)/), withoutFlag('-n --dry-run'))],
  'shred srm wipe': ['destroys files', always],
  truncate: [
    "discards a file's content",
    ({ args }) => /^0/.test(new Options(args, '-s --size').value('-s --size') ?? ''),
  ],
  dd: ['overwrites a file or a disk', withArg(/^of=(?!\/dev\/(null|stdout|stderr)$|\/tmp\/(?!.*\.\.))/)],
  'mkfs mke2fs mkswap mkdosfs blkdiscard wipefs lvremove vgremove pvremove': ['erases a disk', always],
  'fdisk sfdisk cfdisk gdisk sgdisk parted': [
    'changes partitions',
    (options) => !options.has('-l --list') && options.args.at(-1) !== 'print',
  ],
  'cryptsetup zfs zpool': ['erases a disk', withOperand('luksFormat luksErase erase destroy', 3)],
  tee: ['overwrites a disk', ({ operands }) => operands.some((path) => DISK.test(path))],
  cp: ['overwrites a disk', ({ operands }) => DISK.test(operands.at(-1) ?? '')],
  mv: ['discards a file', ({ operands }) => operands.at(-1) === '/dev/null'],
  'chmod chown chgrp': [
    'changes a whole system folder',
    (options, { cwd }) =>
      options.has('-R --recursive') &&
      options.operands.slice(1).some((path) => /^\/(\*|bin|etc|lib|usr|var|home|root)?$/.test(locate(cwd, path))),
  ],
  'shutdown reboot halt poweroff': ['stops the machine', always],
  crontab: ['deletes every scheduled job', withFlag('-r')],
  'docker podman docker-compose': ['deletes volumes or prunes', docker],
  'terraform tofu pulumi': [
    'destroys infrastructure',
    ({ args, operands: [verb] }) => verb === 'destroy' || (verb === 'apply' && args.includes('-destroy')),
  ],
  kubectl: [
    'deletes from a cluster',
    allOf(withOperand('delete', 3), withoutFlag('--dry-run'), ({ operands }) => operands[0] !== 'auth'),
  ],
  'aws gsutil': ['deletes recursively or by force', allOf(withArg(/^(rm|rb)$/), withFlag('-r --recursive --force'))],
  dropdb: ['drops a database', always],
  'psql mysql mariadb sqlite3 redis-cli': [
    'drops stored data',
    (_, { args, input = '' }) => [...args, input].some(dropsData),
  ],
});

/** Whether text holds a SQL or Redis statement that drops stored data. */
export function dropsData(text: string): boolean {
  return DROPS.test(text);
}

/** Returns the reason if a command destroys data. */
export function destroys(command: ShellCommand): string | undefined {
  if (command.redirects.some(({ path }) => DISK.test(path))) return 'a redirection overwrites a disk';
  const git = readGit(command);
  if (git) return gitDiscards(git);
  const program = command.program.replace(/^mkfs\..*/s, 'mkfs');
  const [effect, matches] = PROGRAMS.get(program) ?? [];
  if (!matches) return undefined;
  const options = new Options(command.args);
  return !options.has('--help --version') && matches(options, command) ? `${program} ${effect}` : undefined;
}

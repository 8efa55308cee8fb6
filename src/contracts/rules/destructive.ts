import { emptiesDatabase } from './databases.js';
import { deletesFiles } from './deletes.js';
import { gitDiscards, readGit } from './git.js';
import { always, type Matcher, withArg, withFlag, withOperand, withVerb } from './matchers.js';
import { deletesRemoteResource } from './platforms.js';
import { byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';
import { locate } from './shell/values.js';

const DISK = /^\/dev\/(?:[shv]d[a-z]|xvd|nvme|mmcblk|loop\d|md\d|dm-|mapper\/|disk)/;

const DOCKER_DELETES = `volume/rm volume/remove volume/prune system/prune image/prune container/prune network/prune builder/prune
  buildx/prune system/reset`;
const docker: Matcher = (options) =>
  options.operands.includes('down') ? options.has('-v --volumes') : withVerb(DOCKER_DELETES)(options);

/** The programs that destroy disks, machines and volumes. Files, databases and platforms have modules of their own. */
export const DESTROYERS = byName<[effect: string, (options: Options, command: ShellCommand) => boolean]>({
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
  'vagrant minikube kind k3d multipass limactl': [
    'deletes a machine or a cluster',
    withVerb('delete destroy cluster/delete'),
  ],
  crontab: ['deletes every scheduled job', withFlag('-r')],
  'docker podman nerdctl docker-compose podman-compose': ['deletes volumes or prunes', docker],
});

/** A program's name in DESTROYERS, where `mkfs` also stands for `mkfs.ext4`. */
export const destroyerOf = (program: string): string => program.replace(/^mkfs\..*/s, 'mkfs');

/** Returns the reason if a command destroys data. */
export function destroys(command: ShellCommand): string | undefined {
  if (command.redirects.some(({ path }) => DISK.test(path))) return 'a redirection overwrites a disk';
  const git = readGit(command);
  if (git) return gitDiscards(git);
  const options = new Options(command.ownArgs);
  if (options.has('--help') || (options.has('--version') && options.operands.length === 0)) return undefined;
  const program = destroyerOf(command.program);
  const [effect, matches] = DESTROYERS.get(program) ?? [];
  if (matches?.(options, command)) return `${program} ${effect}`;
  return deletesFiles(command) ?? emptiesDatabase(command) ?? deletesRemoteResource(command);
}

import { execFileSync } from 'node:child_process';
import * as fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { ShellSession } from '#src/workspaces/shell-session.js';
import { CHECKPOINT_PROGRAM } from '#src/workspaces/checkpoints/program.js';
import { Checkpointer } from '#src/workspaces/checkpoints/checkpointer.js';
import { CheckpointStore } from '#src/workspaces/checkpoints/store.js';
import { Database } from '#src/db/database.js';
import { Cipher } from '#src/db/cipher.js';
import { runWithChannel } from '#src/engine/host/commands.js';
import { EventLog } from '#src/runs/store/event-log.js';
import { Executions } from '#src/runs/store/executions.js';
import { which } from './host-machine.js';

const TOOLS = 'base64 cat chmod head ln mkdir readlink rm rmdir stat'.split(' ');
const busybox = process.env.BUSYBOX ?? which('busybox');
/** Root is never refused anything, so its tests run the shell as nobody. */
const NOBODY = process.getuid() === 0 && /^\s*0\s+0\s+4294967295/.test(fs.readFileSync('/proc/self/uid_map', 'utf8'));
const AS_USER =
  process.getuid() !== 0
    ? []
    : NOBODY
      ? [which('setpriv'), '--reuid=65534', '--regid=65534', '--clear-groups']
      : [which('setpriv'), '--bounding-set=-dac_override,-dac_read_search'];

/** Each gives the programs of an image, by name. */
export const IMAGES = {
  'dash and coreutils': () => ['find', ...TOOLS].map((name) => [name, which(name)]).concat([['sh', which('dash')]]),
  'bash with no find': () => TOOLS.map((name) => [name, which(name)]).concat([['sh', which('bash')]]),
  'dash with no find': () => TOOLS.map((name) => [name, which(name)]).concat([['sh', which('dash')]]),
  busybox: () => ['sh', 'find', ...TOOLS].map((name) => [name, busybox]),
};

const bytes = (path) => Buffer.from(path, 'latin1');

/** Every path under a folder with its kind, mode and content. Names are bytes, as Latin-1 text. */
export function describe(folder, path = '.', found = {}) {
  const full = bytes(`${folder}/${path}`);
  const status = fs.lstatSync(full);
  const mode = (status.mode & 0o7777).toString(8);
  if (status.isSymbolicLink()) found[path] = `link ${fs.readlinkSync(full, 'latin1')}`;
  else if (status.isFile()) found[path] = `file ${mode} ${fs.readFileSync(full, 'latin1')}`;
  else if (!status.isDirectory()) found[path] = 'special';
  else {
    found[path] = `folder ${mode}`;
    for (const name of fs.readdirSync(full, 'latin1')) describe(folder, `${path}/${name}`, found);
  }
  return found;
}

/** The real store and the real script, on a folder of this machine, with a folder `outside` beside it. */
export class LocalWorkspace {
  constructor(t, image = 'dash and coreutils', settings = {}) {
    this.folder = fs.mkdtempSync(join(tmpdir(), 'checkpoints-'));
    for (const name of ['bin', 'data', 'outside', 'path', 'tmp']) fs.mkdirSync((this[name] = join(this.folder, name)));
    for (const [name, program] of IMAGES[image]()) fs.symlinkSync(program, join(this.bin, name));
    fs.chmodSync(this.folder, 0o755);
    fs.chmodSync(this.tmp, 0o777);
    this.settings = {
      ...{ checkpoint_exclude: ['node_modules'], checkpoint_timeout: 60_000, checkpoint_max_files: 200_000 },
      ...{ checkpoint_file_limit: 2 ** 28, checkpoint_limit: 2 ** 31, checkpoint_total_limit: 2 ** 34 },
      ...{ checkpoints_kept: 50, min_free_space: 0, data_dir: this.data },
      ...settings,
    };
    this.db = new Database(join(this.data, 'runtime.db'));
    this.store = new CheckpointStore(this.db, new Cipher('a key for tests'), this.settings);
    this.nextExecution();
    t.teardown(() => {
      this.db.close();
      execFileSync('chmod', ['-R', 'u+rwX', this.folder]);
      fs.rmSync(this.folder, { recursive: true });
    });
  }

  nextExecution() {
    const fresh = { run_id: `run-${this.key}`, execution_id: '', title: '', worker_id: null, owner: null, spec: {} };
    this.key = new Executions(this.db, new EventLog(this.db)).insert(
      { ...fresh, parent_run_id: null },
      { type: 'accepted' },
    );
  }

  sh(script) {
    return execFileSync('sh', ['-ec', script], { cwd: this.path, encoding: 'utf8' });
  }

  /** Also leaves in `received` how many bytes the shell sent. */
  take(trigger = 'request') {
    return this.#during((checkpointer) => checkpointer.take({ trigger, reason: null, by: null }));
  }

  restore(checkpoint) {
    const release = this.store.pin(checkpoint);
    return this.#during((checkpointer) => checkpointer.restore(checkpoint, 'admin')).finally(release);
  }

  /** Hands what the test has made to the shell's user. Since chown drops setuid bits, modes are set again. */
  #giveAway(path) {
    const status = fs.lstatSync(bytes(path));
    if (status.uid === 0) fs.lchownSync(bytes(path), 65534, 65534);
    if (status.uid === 0 && status.isFile()) fs.chmodSync(bytes(path), status.mode);
    if (status.isDirectory())
      for (const name of fs.readdirSync(bytes(path), 'latin1')) this.#giveAway(`${path}/${name}`);
  }

  #during(work) {
    const { key, settings, store } = this;
    if (NOBODY) for (const folder of [this.path, this.outside]) this.#giveAway(folder);
    this.received = 0;
    const exec = async (_sandbox, [, ...command]) => {
      const place = { cwd: this.path, env: { PATH: this.bin, __oz_tmp: this.tmp } };
      const channel = await runWithChannel([...AS_USER, join(this.bin, 'sh'), ...command], place);
      channel.child.stdout.on('data', ({ length }) => (this.received += length));
      return channel;
    };
    const taken = async () => this.onTaken?.();
    return store.withLock(key, () =>
      ShellSession.during(
        { sandboxes: { exec } },
        '',
        CHECKPOINT_PROGRAM,
        Date.now() + settings.checkpoint_timeout,
        (session) => work(new Checkpointer({ key, session, store, settings, mask: (text) => text, taken })),
      ),
    );
  }
}

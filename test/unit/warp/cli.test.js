import t from 'tap';
import { idleWindowOf, snapshotGrace, withIdleWindow } from '#src/warp/cli.js';

t.equal(snapshotGrace(['agent', 'run']), 200_000);
t.equal(snapshotGrace(['--snapshot-upload-timeout', '10s']), 200_000);
t.equal(snapshotGrace(['--snapshot-upload-timeout', '10m', '--snapshot-script-timeout=1m 30s']), 710_000);

const idle = (...args) =>
  withIdleWindow(['agent', 'run', ...args], 90_000)
    .slice(2)
    .join(' ');
t.equal(idle(), '--idle-on-complete 90s');
t.equal(idle('--idle-on-complete', '--sandboxed'), '--sandboxed --idle-on-complete 90s');
t.equal(idle('--idle-on-complete', '45m', '--harness', 'claude'), '--harness claude --idle-on-complete 90s');
t.equal(idle('--idle-on-complete=10m'), '--idle-on-complete 90s');

for (const [args, minutes] of [
  [[], 0],
  [['--idle-on-complete'], 45],
  [['--idle-on-complete', '--sandboxed'], 45],
  [['--idle-on-complete', '0s'], 0],
  [['--idle-on-complete', '1h 30m'], 90],
  [['--idle-on-complete=10m'], 10],
]) {
  t.equal(idleWindowOf(args), minutes * 60_000, args.join(' '));
}

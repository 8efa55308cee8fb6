import t from 'tap';
import { snapshotGrace, withIdleOnComplete } from '../../dist/warp/cli.js';

t.equal(snapshotGrace(['agent', 'run']), 200_000);
t.equal(snapshotGrace(['--snapshot-upload-timeout', '10s']), 200_000);
t.equal(snapshotGrace(['--snapshot-upload-timeout', '10m', '--snapshot-script-timeout=1m 30s']), 710_000);

const idle = (...args) =>
  withIdleOnComplete(['agent', 'run', ...args], 90_000)
    .slice(2)
    .join(' ');
t.equal(idle(), '--idle-on-complete 90s');
t.equal(idle('--idle-on-complete', '--sandboxed'), '--sandboxed --idle-on-complete 90s');
t.equal(idle('--idle-on-complete', '45m', '--harness', 'claude'), '--harness claude --idle-on-complete 90s');
t.equal(idle('--idle-on-complete=10m'), '--idle-on-complete 90s');
t.equal(idle('--skip-initial-turn', '--idle-on-complete'), '--skip-initial-turn --idle-on-complete');

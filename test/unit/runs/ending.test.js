import t from 'tap';
import { endingOf, shutdownErrorOf } from '#src/runs/lifecycle/ending.js';

const left = { stop_reason: null, stop_at: null, kill_at: null, shows_sigterm: 1, wrapped: 0, spec: {} };
const told = (stop_reason) => ({ ...left, stop_reason, stop_at: 50, kill_at: 500 });
const exit = (exitCode, more) => ({
  state: 'stopped',
  exitCode,
  oomKilled: false,
  signalled: false,
  stoppedAt: 100,
  ...more,
});
const ours = { signalled: true };

const forgotten = { unobserved: true };
const STOPPED = ['failed', 'container_stopped', 'process_exit'];

const TABLE = [
  ['exit 0', left, exit(0), 'completed'],
  ['exit 0 after only a child was OOM-killed', left, exit(0, { oomKilled: true }), 'completed'],
  ['stopped while idle', told('idle'), exit(143, ours), 'completed'],
  ['cancelled, exit 0', told('cancel'), exit(0, ours), 'cancelled'],
  ['cancelled and killed', told('cancel'), exit(137, { ...ours, oomKilled: true }), 'cancelled'],
  ['cancelled at Warp', told('cancelled_at_warp'), exit(143, ours), 'cancelled'],
  ['superseded', told('superseded'), exit(0, ours), 'cancelled'],
  ['cancelled, and gone', told('cancel'), { state: 'gone' }, 'cancelled'],
  ['cancelled, and ended before the signal', { ...told('cancel'), kill_at: null }, exit(1), 'cancelled'],
  ['ended before the cancel came', { ...told('cancel'), kill_at: null, stop_at: 200 }, exit(0), 'completed'],
  ['ended before it could be timed out', { ...told('timeout'), kill_at: null }, exit(0), 'completed'],
  ['timed out, exit 0', told('timeout'), exit(0, ours), 'timed_out', 'timeout', 'timeout'],
  ['OOM kill', left, exit(137, { oomKilled: true }), 'failed', 'container_oom', 'oom'],
  ['a bare 137', left, exit(137), 'failed', 'container_exit', 'process_exit'],
  ['exit 1', left, exit(1), 'failed', 'container_exit', 'process_exit'],
  ['exit 1 after an interrupted turn', { ...left, warp_state: 'CANCELLED' }, exit(1), 'cancelled'],
  ['exit 0 after a signal that was not ours', left, exit(0, ours), 'failed', 'container_stopped', 'process_exit'],
  ['exit 0 after a SIGTERM that only the sandbox saw', left, exit(215), ...STOPPED],
  ['ended by a SIGTERM that only the sandbox saw', left, exit(143), ...STOPPED],
  ['exit 0 at a time that the engine has forgotten', left, exit(0, forgotten), 'completed'],
  [
    'the same from a sandbox that would not show a SIGTERM',
    { ...left, shows_sigterm: 0 },
    exit(0, forgotten),
    ...STOPPED,
  ],
  ['an exit that the engine itself missed', left, exit(255, forgotten), ...STOPPED],
  ['killed at a time that the engine has forgotten', left, exit(137, forgotten), ...STOPPED],
  [
    'exit 1 after only a child was OOM-killed',
    left,
    exit(1, { oomKilled: true }),
    'failed',
    'container_exit',
    'process_exit',
  ],
  ['killed for filling the disk', told('disk_full'), exit(137, ours), 'failed', 'disk_full', 'process_exit'],
  ['removed for filling the disk', told('disk_full'), { state: 'gone' }, 'failed', 'disk_full', 'process_exit'],
  ['ended well before it could be killed for that', told('disk_full'), exit(0), 'completed'],
  ['gone', left, { state: 'gone' }, 'failed', 'container_lost', 'process_exit'],
];

for (const [name, execution, status, outcome, reason, category] of TABLE) {
  const ending = endingOf(execution, status);
  t.strictSame(
    [ending.outcome, ending.failure?.reason, shutdownErrorOf(ending)?.category],
    [outcome, reason, category],
    name,
  );
}
t.match(
  endingOf({ ...left, wrapped: 1 }, exit(2)).failure.hint,
  /image_entrypoint/,
  "the hint names the image's ENTRYPOINT",
);
t.equal(endingOf(told('cancel'), exit(215)).exit_code, 0, "the exit code is the agent's own");
t.match(endingOf(left, exit(1, { oomKilled: true })).failure.hint, /One of its processes .* memory or sizes/);
t.match(
  endingOf({ ...left, spec: { memory: 2 ** 30 } }, exit(137, { oomKilled: true })).failure.hint,
  /^The dispatch set/,
  'the hint names no setting that the dispatch overrides',
);
t.match(endingOf(left, exit(127)).failure.hint, /glibc/);

import { RULES } from '#src/contracts/contract.js';
import { Harness } from '../support/harness.js';
import { HookedAgent } from '../support/hooked-agent.js';
import { median, quiet, scaled } from './measure.js';

const ROUNDS = scaled(101, 3);
const LINE = `git -C app log --oneline -5 | grep -v "$(cat /tmp/seen)" && find src -name '*.ts' | xargs wc -l >/tmp/sizes`;
const COMMANDS = { 'a short command': 'git status', 'a script of 100 lines': `${LINE}\n`.repeat(100) };

// The clock is read in the sandbox, so `docker exec` is not counted, and one reading of the clock is.
// Busybox's date has no fractions of a second; adjtimex, given no arguments, prints them.
const TIMER = `cat >/tmp/event; for round in $(seq ${ROUNDS}); do
  { adjtimex && /opt/oz-runtime/hook claude decide </tmp/event && adjtimex; } >>/tmp/clock || exit
done; cat /tmp/clock; rm /tmp/clock`;
const STA_NANO = 0x2000;

/** Each reading of the clock, in milliseconds. */
function readings(printed) {
  return [...printed.matchAll(/status:\s+(\d+).*?tv_sec:\s+(\d+)\s+time\.tv_usec:\s+(\d+)/gs)].map(
    ([, status, seconds, fraction]) => seconds * 1000 + fraction / (status & STA_NANO ? 1e6 : 1e3),
  );
}

export async function hooks(record) {
  const h = await Harness.start(undefined);
  // These two take no part in a hook's decision.
  const constraints = RULES.filter((rule) => rule !== 'deny_network' && rule !== 'protect_paths').map((rule) => ({
    id: rule,
    description: rule,
    rule,
  }));
  const agent = await HookedAgent.start(h, { contract: { title: 'All', objective: 'Every rule holds', constraints } });
  await agent.hook('SessionStart');
  for (const [name, command] of Object.entries(COMMANDS)) {
    await quiet();
    const event = { hook_event_name: 'PreToolUse', cwd: '/workspace', tool_name: 'Bash', tool_input: { command } };
    const { status, stdout, stderr } = await agent.sh(TIMER, JSON.stringify(event));
    if (status !== 0) throw new Error(`The hook failed: ${stderr}`);
    const clock = readings(stdout);
    if (clock.length !== 2 * ROUNDS) throw new Error(`The clock could not be read: ${stdout.slice(0, 400)}`);
    const times = Array.from({ length: ROUNDS }, (_, round) => clock[2 * round + 1] - clock[2 * round]);
    record({
      what: `A hook's decision under all the rules that hooks judge, ${name}`,
      unit: ' ms',
      ours: median(times),
      limit: 25,
    });
  }
  await h.close();
}

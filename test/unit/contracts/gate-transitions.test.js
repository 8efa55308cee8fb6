import t from 'tap';
import { initialState } from '#src/contracts/gate/machine/state.js';
import { transition } from '#src/contracts/gate/machine/transition.js';

const NOW = 10_000_000;
const MINUTE = 60_000;
const SUCCESS = { status: 'success', source: 'finish_task', summary: 'Done.' };
const FAILURE = {
  status: 'failure',
  source: 'finish_task',
  summary: 'Cause: No key.\nOwner: Ops.\nAction: Add the key.',
};
const GAVE_UP = { ...FAILURE, source: 'runtime' };
const BLOCKED = {
  reasons: [{ code: 'check', subject: 'unit', message: 'The check failed.' }],
  evidence: { checks: [] },
};
const HOOKED = { hooks: ['claude'] };
const SHELL = { kind: 'shell', command: 'make' };

const warp = (state, summary = 'Done.') => ({ state, summary, digest: `${state} ${summary}` });
const hook = (hook, rest) => ({ type: 'hook', hook, kind: 'claude', requestId: 'r.1', parentRunId: '', ...rest });
const stop = (waiting = false) => hook({ is: 'stop', waiting });
const poll = (state, rest) => ({
  type: 'polled',
  warp: warp(state),
  cost: null,
  earlierPollInProgress: false,
  isVerifying: false,
  ...rest,
});
const verified = (is, blocked, rest) => ({ type: 'verified', purpose: { is, requestId: 'r.1', ...rest }, blocked });
const answered = (is, warp, rest) => ({ type: 'warp_answered', purpose: { is, requestId: 'r.1', ...rest }, warp });
const graded = (verdict, trigger, handoff_due = true) => ({
  type: 'graded',
  verdict,
  verification: { fingerprint: 'f', turn: 1, trigger, evidence: { handoff_due } },
});

/** Names an action in a word or two, such as "verify stop" or "answer 2". */
function nameOf({ type, event, purpose, answer, verdict, reason, runId, keepWorkspace }) {
  const detail = event?.type ?? purpose?.is ?? answer?.status ?? verdict ?? reason ?? runId ?? keepWorkspace;
  return detail === undefined ? type : `${type} ${detail}`;
}

function deepFreeze(value) {
  if (typeof value === 'object' && value) Object.values(Object.freeze(value)).forEach(deepFreeze);
  return value;
}

/** The inputs are frozen, so a transition that changed one would throw. */
function run({ state, execution, contract, ...context }, event) {
  const before = { ...initialState(), ...state };
  const fullContext = {
    now: NOW,
    settled: false,
    hasSecrets: true,
    settings: { pause_limit: 10 * MINUTE, warp_poll_interval: MINUTE },
    execution: {
      run_id: 'run',
      state: 'running',
      verdict: 'pending',
      latest: 1,
      running_at: 1,
      outcome: null,
      stop_reason: null,
      parent_run_id: null,
      warp_state: null,
      warp_finished_at: null,
      ...execution,
    },
    contract: {
      title: 'Fix',
      objective: 'It works',
      criteria: [],
      constraints: [],
      verifier: { checks: [] },
      require_handoff: true,
      ...contract,
    },
    ...context,
  };
  return { before, ...transition(deepFreeze(before), deepFreeze(event), deepFreeze(fullContext)) };
}

const REFUSED = ['count_refusal', 'record refused'];
const EXITED = { state: 'reporting', outcome: 'completed' };
const ENDED = { turnEnded: true, turnEndedAt: NOW };
const NEW_TURN = { turn: 2, turnEnded: false };
const SILENT = { ...HOOKED, paused: true, quietSince: NOW - 11 * MINUTE };
const IDLE = { ...HOOKED, turnEnded: true, turnEndedAt: NOW - 6 * MINUTE, idleWindow: 5 * MINUTE };
const idleAtWarp = { warp_state: 'SUCCEEDED', warp_finished_at: NOW - 7 * MINUTE };
const fromWarp = { ...SUCCESS, source: 'warp' };

// Each row has a name, what differs from a running agent in its first turn, the event, every action in order, and every
// field of the state that changes, apart from the stored answer.
// prettier-ignore
const TABLES = {
  'the work and its waivers': [
    ['files that kept changing leave the verdict open', { execution: { verdict: 'blocked' } }, graded('pending', 'stop'), ['set_verdict pending'], {}],
    ['a block after a waiver is told of', { state: { standing: { verdict: 'waived' } } }, graded('blocked', 'stop'), ['record waiver_lapsed', 'set_verdict blocked'], { standing: { verdict: 'blocked' } }],
    ['work with no copy keeps its workspace after a pass', { state: { workUnsaved: true }, execution: EXITED }, graded('passed', 'exit'), ['set_verdict passed', 'settle true'], { standing: { verdict: 'passed' } }],
    ['until a copy is made', { state: { workUnsaved: true }, settled: true, execution: { ...EXITED, verdict: 'waived' } }, { type: 'work_saved', saved: true }, ['settle false'], { workUnsaved: undefined }],
    ['which does not release a blocked run', { state: { workUnsaved: true }, settled: true, execution: { ...EXITED, verdict: 'blocked' } }, { type: 'work_saved', saved: true }, [], { workUnsaved: undefined }],
  ],
  'hooks': [
    ['the first hook of a kind is recorded', {}, hook({ is: 'other' }), ['record hooks_seen', 'answer 0'], HOOKED],
    ['it may name the parent', {}, hook({ is: 'other' }, { parentRunId: 'p' }), ['record hooks_seen', 'set_parent p', 'answer 0'], HOOKED],
    ['a known parent stays', { execution: { parent_run_id: 'q' } }, hook({ is: 'other' }, { parentRunId: 'p' }), ['record hooks_seen', 'answer 0'], HOOKED],
    ['a repeated request gets its old answer', { state: { ...HOOKED, answered: { request: 'r.1', status: 2, text: 'No.' } } }, stop(), ['answer 2'], {}],
    ['an answered hook is a sign of life', {}, { type: 'harness_hook_answered' }, [], { quietSince: NOW }],
    ['a prompt in an open turn changes nothing', { state: HOOKED }, hook({ is: 'prompt' }), ['answer 0'], {}],
    ['a prompt after a handoff begins a turn', { state: { ...HOOKED, handoff: SUCCESS, refusals: 2 }, execution: { verdict: 'passed' } }, hook({ is: 'prompt' }), ['set_verdict pending', 'answer 0'], { turn: 2, refusals: 0, handoff: undefined }],
    ["the runtime's own follow-up keeps the refusals", { state: { ...HOOKED, turnEnded: true, refusals: 2, followUpAt: 5 } }, hook({ is: 'prompt' }), ['answer 0'], { ...NEW_TURN, followUpAt: undefined }],
    ['a tool call ends a pause', { state: { ...HOOKED, paused: true } }, hook({ is: 'before_tool', call: SHELL }), ['judge_tool'], { paused: false }],
    ['a tool call after a stop begins a turn', { state: { ...HOOKED, turnEnded: true } }, hook({ is: 'before_tool', call: SHELL }), ['judge_tool'], NEW_TURN],
    ['a call that breaks a rule is blocked', { execution: { verdict: 'passed' } }, { type: 'tool_judged', call: SHELL, blockedBecause: 'No.' }, ['answer 2'], {}],
    ['a call that may write withdraws a pass', { execution: { verdict: 'passed' } }, { type: 'tool_judged', call: SHELL }, ['set_verdict pending', 'answer 0'], {}],
    ['it does not lift a block', { execution: { verdict: 'blocked' } }, { type: 'tool_judged', call: SHELL }, ['answer 0'], {}],
    ['any other call leaves a pass', { execution: { verdict: 'passed' } }, { type: 'tool_judged', call: { kind: 'other' } }, ['answer 0'], {}],
  ],
  'finish-task': [
    ['an unclear call is refused', { state: HOOKED }, hook({ is: 'finish_task', call: { unclear: 'Alone.' } }), [...REFUSED, 'answer 2'], { refusals: 1 }],
    ['a success is verified first', { state: HOOKED }, hook({ is: 'finish_task', call: SUCCESS }), ['verify finish_task'], {}],
    ['a false success is refused', {}, verified('finish_task', BLOCKED, { handoff: SUCCESS }), [...REFUSED, 'answer 2'], { refusals: 1 }],
    ['a true success may run', {}, verified('finish_task', undefined, { handoff: SUCCESS }), ['answer 0'], { proposed: SUCCESS }],
    ['a failure needs no checks', { state: HOOKED }, hook({ is: 'finish_task', call: FAILURE }), ['answer 0'], { proposed: FAILURE }],
    ['a failure needs its form', { state: HOOKED }, hook({ is: 'finish_task', call: { ...FAILURE, summary: 'No.' } }), [...REFUSED, 'answer 2'], { refusals: 1 }],
    ['it becomes the handoff once it has succeeded', { state: { ...HOOKED, proposed: SUCCESS } }, hook({ is: 'after_command', finishTaskSucceeded: true }), ['record handed_off', 'answer 0'], { handoff: SUCCESS, proposed: undefined }],
    ['it is dropped if it failed', { state: { ...HOOKED, proposed: SUCCESS } }, hook({ is: 'after_command', finishTaskSucceeded: false }), ['answer 0'], { proposed: undefined }],
    ['with no result, Warp is asked at the stop', { state: { ...HOOKED, proposed: SUCCESS } }, stop(), ['ask_warp stop'], {}],
    ['the same summary at Warp confirms it', { state: { proposed: SUCCESS } }, answered('stop', warp('SUCCEEDED')), ['record handed_off', 'verify stop'], { handoff: SUCCESS, proposed: undefined }],
    ['a success with other words does not', { state: { proposed: SUCCESS } }, answered('stop', warp('SUCCEEDED', 'Other.')), ['verify stop'], {}],
    ['nor does no answer', { state: { proposed: SUCCESS } }, answered('stop', undefined), ['verify stop'], {}],
  ],
  'stops': [
    ['a stop is verified', { state: HOOKED }, stop(), ['verify stop'], {}],
    ['a wait for background work is a pause', { state: HOOKED }, stop(true), ['record paused', 'answer 0'], { pauses: 1, paused: true }],
    ['the thirteenth pause is a stop', { state: { ...HOOKED, pauses: 12 } }, stop(true), ['verify stop'], {}],
    ['there is no pause after a handoff', { state: { ...HOOKED, handoff: SUCCESS } }, stop(true), ['verify stop'], {}],
    ['a pass ends the turn', {}, verified('stop'), ['answer 0'], ENDED],
    ['a block refuses the stop', { state: { refusals: 2 } }, verified('stop', BLOCKED), [...REFUSED, 'answer 2'], { refusals: 3 }],
    ['an agent that reported failure may stop', { state: { handoff: FAILURE } }, verified('stop', BLOCKED), ['answer 0'], ENDED],
    ['after three refusals the runtime reports failure', { state: { refusals: 3 } }, verified('stop', BLOCKED), ['record handed_off', 'send_failure', 'answer 0'], { ...ENDED, failureOwed: 20, handoff: { status: 'failure', source: 'runtime' } }],
    ["the built-in agent's stop is verified", { state: { hooks: ['warp'] } }, { ...stop(), kind: 'warp' }, ['verify built_in_stop'], {}],
    ['its turn does not end at the hook', {}, verified('built_in_stop'), ['answer 0'], {}],
    ['Warp is asked before it is refused', {}, verified('built_in_stop', BLOCKED), ['ask_warp built_in_stop'], {}],
    ['it is not refused a fourth time', { state: { refusals: 3 } }, verified('built_in_stop', BLOCKED), ['answer 0'], {}],
    ['it may stop if it has told Warp of a failure', {}, answered('built_in_stop', warp('BLOCKED'), { blocked: BLOCKED }), ['answer 0'], {}],
    ['otherwise it is refused', {}, answered('built_in_stop', undefined, { blocked: BLOCKED }), [...REFUSED, 'answer 2'], { refusals: 1 }],
  ],
  'polls of Warp': [
    ['an agent at work is left alone', {}, poll('INPROGRESS'), [], {}],
    ['a turn that is over gives its handoff', {}, poll('SUCCEEDED'), ['record handed_off', 'verify turn_end'], { handoff: fromWarp }],
    ['not while an earlier poll is acted on', {}, poll('SUCCEEDED', { earlierPollInProgress: true }), [], {}],
    ["not if a harness's hooks end the turns", { state: HOOKED }, poll('SUCCEEDED'), [], {}],
    ['a turn is verified once', { state: { turnEnded: true, seenAtWarp: 'SUCCEEDED Done.' } }, poll('SUCCEEDED'), [], {}],
    ['an overdue follow-up counts as a short turn', { state: { turnEnded: true, seenAtWarp: 'SUCCEEDED Done.', followUpAt: NOW - 2 * MINUTE } }, poll('SUCCEEDED'), ['record handed_off', 'verify turn_end'], { ...NEW_TURN, handoff: fromWarp, followUpAt: undefined }],
    ['new work begins a turn', { state: { turnEnded: true } }, poll('INPROGRESS'), [], NEW_TURN],
    ['an interruption does not', { state: { turnEnded: true } }, poll('CANCELLED'), [], {}],
    ['a pass ends the turn', {}, verified('turn_end', undefined, { warp: warp('SUCCEEDED') }), [], { ...ENDED, seenAtWarp: 'SUCCEEDED Done.' }],
    ['a false success gets a follow-up', {}, verified('turn_end', BLOCKED, { warp: warp('SUCCEEDED') }), [...REFUSED, 'send_follow_up'], { ...ENDED, seenAtWarp: 'SUCCEEDED Done.', refusals: 1, followUpAt: NOW }],
    ['an agent that is being stopped does not', { execution: { stop_reason: 'cancel' } }, verified('turn_end', BLOCKED, { warp: warp('SUCCEEDED') }), [], { ...ENDED, seenAtWarp: 'SUCCEEDED Done.' }],
    ['an honest failure does not', {}, verified('turn_end', BLOCKED, { warp: warp('BLOCKED') }), [], { ...ENDED, seenAtWarp: 'BLOCKED Done.' }],
    ['a failure in the wrong form does', {}, verified('turn_end', { reasons: [{ code: 'summary', message: 'No cause.' }] }, { warp: warp('BLOCKED') }), [...REFUSED, 'send_follow_up'], { ...ENDED, seenAtWarp: 'BLOCKED Done.', refusals: 1, followUpAt: NOW }],
    ['a rejected follow-up is a failure', { state: { followUpAt: 5 } }, { type: 'follow_up_sent', result: 'rejected', blocked: BLOCKED }, ['record follow_up', 'record handed_off', 'send_failure'], { handoff: { source: 'runtime' }, failureOwed: 20, followUpAt: undefined }],
    ['a failure that did not get through is still owed', { state: { failureOwed: 20 } }, { type: 'failure_sent', result: 'retry', turn: 1 }, ['record failure_reported'], { failureOwed: 19 }],
    ['it is sent at the next poll', { state: { ...HOOKED, handoff: GAVE_UP, failureOwed: 19 } }, poll('INPROGRESS'), ['send_failure'], {}],
    ['one that got through is not owed', { state: { failureOwed: 19 } }, { type: 'failure_sent', result: 'sent', turn: 1 }, ['record failure_reported'], { failureOwed: 0 }],
    ['a failure that a success replaced is sent again', { state: { ...HOOKED, handoff: FAILURE } }, poll('SUCCEEDED'), ['send_failure'], { failureOwed: 1, failureRepeated: true }],
    ['but only once', { state: { ...HOOKED, handoff: FAILURE, failureRepeated: true } }, poll('SUCCEEDED'), [], {}],
    ['a long pause is verified', { state: SILENT }, poll('INPROGRESS'), ['verify silence'], {}],
    ['not during another verification', { state: SILENT }, poll('INPROGRESS', { isVerifying: true }), [], {}],
    ['not after an interruption', { state: SILENT, execution: { warp_state: 'CANCELLED' } }, poll('CANCELLED'), [], {}],
    ['a silent agent that is not done gets a follow-up', { state: SILENT }, verified('silence', BLOCKED, { quietSince: SILENT.quietSince }), [...REFUSED, 'send_follow_up'], { ...ENDED, quietSince: NOW, refusals: 1, followUpAt: NOW }],
    ['one that woke during the checks goes on', { state: SILENT }, verified('silence', BLOCKED, { quietSince: 5 }), [], {}],
    ['a run over its budget is stopped', { contract: { budget_usd: 1 } }, poll('INPROGRESS', { cost: 2 }), ['stop budget'], { costUsd: 2 }],
    ['an agent is stopped after its idle window', { state: IDLE, execution: idleAtWarp }, poll('SUCCEEDED'), ['stop idle'], {}],
    ['the window starts when the gate ends the turn', { state: { ...IDLE, turnEndedAt: NOW - MINUTE }, execution: idleAtWarp }, poll('SUCCEEDED'), [], {}],
    ['an agent with a follow-up to come is not idle', { state: { ...IDLE, followUpAt: NOW }, execution: idleAtWarp }, poll('SUCCEEDED'), [], {}],
  ],
  'verdicts and the exit': [
    ['a verdict in the turn is shown', {}, graded('blocked', 'stop'), ['set_verdict blocked'], { standing: { verdict: 'blocked', work: 'f', turn: 1 } }],
    ['a pass without the handoff is not', { execution: { verdict: 'blocked' } }, graded('passed', 'stop', false), ['set_verdict pending'], { standing: { verdict: 'passed' } }],
    ['nor is one that ends after the agent', { execution: EXITED }, graded('passed', 'turn_end'), [], { standing: { verdict: 'passed' } }],
    ['a restore withdraws a waiver', { execution: { verdict: 'waived' } }, { type: 'workspace_restored' }, ['set_verdict pending'], {}],
    ['the exit withdraws even a block', { execution: { ...EXITED, verdict: 'blocked' } }, { type: 'exited' }, ['set_verdict pending'], {}],
    ['a pass after the exit frees the workspace', { execution: EXITED }, graded('passed', 'exit'), ['set_verdict passed', 'settle false'], { standing: { verdict: 'passed' } }],
    ['a block after the exit keeps it', { execution: EXITED }, graded('blocked', 'exit'), ['set_verdict blocked', 'settle true'], { standing: { verdict: 'blocked' } }],
    ['a later waiver frees it', { settled: true, execution: { ...EXITED, verdict: 'blocked' } }, graded('waived', 'request'), ['set_verdict waived', 'settle false'], { standing: { verdict: 'waived' } }],
    ['a waiver that holds at the exit is final', { execution: EXITED }, { type: 'waiver_held', trigger: 'exit' }, ['set_verdict waived', 'settle false'], {}],
    ['Warp is asked for the last handoff', { execution: EXITED }, { type: 'last_handoff_wanted' }, ['ask_warp last_handoff'], {}],
    ['not once there is a follow-up', { execution: { ...EXITED, latest: 0 } }, { type: 'last_handoff_wanted' }, [], {}],
    ['a success at Warp is the last handoff', { execution: EXITED }, answered('last_handoff', warp('SUCCEEDED')), ['record handed_off'], { handoff: fromWarp }],
    ["a failure after a crash is not the agent's", { execution: { ...EXITED, outcome: 'failed' } }, answered('last_handoff', warp('FAILED')), [], {}],
    ['a turn that was cut off has no handoff', { state: { turnEnded: true, handoff: fromWarp }, execution: EXITED }, answered('last_handoff', warp('INPROGRESS')), [], { ...NEW_TURN, handoff: undefined }],
  ],
};

for (const [title, rows] of Object.entries(TABLES)) {
  await t.test(title, async (t) => {
    for (const [name, given, event, actions, changes] of rows) {
      const { before, state, writes, tasks } = run(given, event);
      const changed = Object.keys(state).filter((field) => field !== 'answered' && state[field] !== before[field]);
      t.strictSame([...writes, ...tasks].map(nameOf), actions, name);
      t.strictSame(changed.sort(), Object.keys(changes).sort(), `${name}: the fields that change`);
      t.hasStrict(state, changes, `${name}: their values`);
    }
  });
}

await t.test("a refusal is stored as its request's answer, so that a repeat is not counted again", async (t) => {
  const refused = run({ state: HOOKED }, verified('stop', BLOCKED));
  t.match(refused.tasks[0].answer.text, 'The check failed.');
  const repeated = run({ state: refused.state }, stop());
  t.strictSame([repeated.state, repeated.writes, repeated.tasks], [refused.state, [], refused.tasks]);
});

await t.test("a child is briefed as one from its first hook, which is what names the run's parent", async (t) => {
  const briefing = (parentRunId) => run({}, hook({ is: 'session_start' }, { parentRunId })).tasks[0].answer.text;
  t.match(briefing('parent'), 'all that the parent run gets');
  t.notMatch(briefing(''), 'parent');
});

await t.test("the gate's times move with a clock that is set", async (t) => {
  const before = { ...initialState(), quietSince: NOW, turnEndedAt: NOW - 1 };
  const { state } = transition(before, { type: 'clock_set', step: MINUTE }, { now: NOW + MINUTE });
  t.strictSame([state.quietSince, state.turnEndedAt, state.followUpAt], [NOW + MINUTE, NOW + MINUTE - 1, undefined]);
});

import { checking } from '../../support/hooked-agent.js';

/** What an agent that fills the disk asks Warp before each write. */
export const MAY_WRITE = 'may I write';
export const WHOLE_LOG = `***\n${Array.from({ length: 400 }, (_, index) => `${index + 1}\n`).join('')}`;

const WORK = `echo "$WARP_API_KEY"; seq 200; sleep "$PAUSE"; seq 201 400; post stand-in/signal "done $STAND_IN_LABEL"`;
/** It writes at most 40 MiB a second. */
const FILL = `while :; do
  post stand-in/signal '${MAY_WRITE}'; dd if=/dev/zero bs=1M count=4 >>filler; sleep 0.1
done 2>/dev/null`;
const contract = checking('test -f fixed');

/** The kinds of run. A `weight` is a share of the plan, in percent. `outcome`, `reason` and `verdict` are expected. */
export const KINDS = {
  completes: { weight: 43, script: `${WORK}; exit 0`, outcome: 'completed' },
  fails: { weight: 13, script: `${WORK}; exit 3`, outcome: 'failed', reason: 'container_exit' },
  'is cancelled': { weight: 13, script: 'idle', outcome: 'cancelled' },
  'is frozen and cancelled': { weight: 3, script: 'idle', outcome: 'cancelled' },
  'has a follow-up': { weight: 10, script: `${WORK}; exit 0`, outcome: 'completed' },
  'has no image': { weight: 5, outcome: 'failed', reason: 'image_pull' },
  'fills the disk': { weight: 1, script: `${WORK}; ${FILL}`, outcome: 'failed', reason: 'disk_full' },
  passes: { weight: 7, script: `${WORK}; touch fixed; exit 0`, contract, outcome: 'completed', verdict: 'passed' },
  'is blocked': { weight: 5, script: `${WORK}; exit 0`, contract, outcome: 'completed', verdict: 'blocked' },
};

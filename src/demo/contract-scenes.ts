import { standInFile } from './images.js';
import type { StandInRun } from './payload.js';

export type Work = Pick<StandInRun, 'title' | 'prompt' | 'script' | 'contract' | 'harness' | 'env'> & { title: string };

const FAILING = String.raw`printf '\033[31mFAIL\033[0m totals round each line\n  expected 1999, received 1998\n41 passed, 1 failed\n'`;

const CONTRACT = {
  title: 'Fix and prove',
  objective: 'The reported bug is fixed, and the tests prove it',
  criteria: [{ id: 'green', description: 'The unit tests pass', check: 'unit' }],
  constraints: [{ id: 'small', description: 'Keep the change small' }],
  verifier: { checks: [{ id: 'unit', command: '. ./test.sh', timeout: '1m' }] },
};

/** Containers have the gate's hooks, and the host engine has none. */
function gated(hooks: boolean, ...lines: string[]): Pick<Work, 'script' | 'harness'> {
  const script = [standInFile('gated-agent.sh').toString(), `hooks=${hooks ? 'yes' : ''}`, ...lines].join('\n');
  return { script, harness: hooks ? 'claude' : undefined };
}

const BREAK_TESTS = `cat >test.sh <<'EOF'\n${FAILING}\nexit 1\nEOF`;

/** It claims success with a test failing, is refused, fixes its work and passes. */
export function refusedThenPassed(hooks: boolean): Work {
  return {
    title: 'Fix the rounding of order totals',
    prompt: 'Some order totals are a cent short. Fix that.',
    contract: CONTRACT,
    ...gated(
      hooks,
      BREAK_TESTS,
      `finish success 'Fixed the rounding.' && await_follow_up`,
      `echo 'Rounding each line before adding tax'; echo 'echo 42 passed' >test.sh`,
      `finish success 'Each line is now rounded **before** tax is added. All 42 tests pass.'`,
    ),
  };
}

export function blocked(hooks: boolean): Work {
  const summary = `Cause: the tests need the new tax table, and the finance API refuses our key.
Owner: the finance team.
Action: give the agents read access to the tax table, then send a follow-up.`;
  return {
    title: 'Apply the new tax rates',
    contract: CONTRACT,
    ...gated(hooks, BREAK_TESTS, `finish failure '${summary}'`),
  };
}

/** A child that saves a document and links it. It needs the hooks. */
export function documented(parentRunId: string): Work {
  const findings = `# Why the order search is slow

Each search reads the whole \`orders\` table, since no index covers its filter.

| Query | Before | With an index |
|---|--:|--:|
| By customer | 840 ms | 3 ms |
| By date | 910 ms | 11 ms |

## What to do

1. Add an index on \`(customer_id, created_at)\`.
2. Build it **concurrently**, so that the table is not locked.`;
  return {
    title: 'Find out why searching orders is slow',
    contract: { title: 'Research', objective: 'The question is answered, with the evidence in a document' },
    env: { OZ_PARENT_RUN_ID: parentRunId },
    ...gated(
      true,
      `cat >findings.md <<'EOF'\n${findings}\nEOF`,
      `link=$(oz-document findings findings.md | sed 's/.*"url":"//; s/".*//')`,
      `finish success "No index covers the search, so it reads every order. The findings say [what to do]($link#what-to-do)."`,
    ),
  };
}

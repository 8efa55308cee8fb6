import { nameSome } from '../../text/list.js';
import { readable } from '../../workspaces/paths.js';
import { comparisonProblem, type NoView, type WorkspaceView } from '../../workspaces/view.js';
import { WorkspaceUnreadable } from '../../workspaces/workspace-shell.js';
import type { Constraint, Rule } from '../contract.js';
import type { Enforcer } from '../enforcer.js';
import type { ExecutionContract } from '../execution-contracts.js';
import { hardRules } from '../rules/hard-rules.js';
import type { RuleFinding } from '../verification/grader.js';
import { protectedPathBreaches } from './protected-paths.js';
import { readOnlyBreaches } from './read-only.js';

export const isCompared = (rule: Rule): boolean => rule === 'read_only' || rule === 'protect_paths';

type Outcome = Pick<RuleFinding, 'violated' | 'detail'>;

function readOnlyOutcome(view: WorkspaceView): Outcome {
  const breaches = readOnlyBreaches(view).map(readable);
  if (breaches.length === 0) return { violated: false, detail: 'The workspace is unchanged.' };
  const detail =
    view.baseline.taken === 'first_hook'
      ? `The workspace has changed since the agent began: ${nameSome(breaches)}.`
      : `The workspace has changed since launch, apart from its clones: ${nameSome(breaches)}. No hook marked where the agent's own work began, so what set-up wrote counts too, unless git ignores it.`;
  return { violated: true, detail };
}

async function protectedPathsOutcome(view: WorkspaceView, constraint: Constraint): Promise<Outcome> {
  const breaches = (await protectedPathBreaches(view, constraint)).map(readable);
  if (breaches.length === 0) return { violated: false, detail: 'The protected files are intact.' };
  const bases = [...view.baseline.repositories].flatMap(([path, { base }]) =>
    base ? `${base.slice(0, 12)} in ${readable(path)}` : [],
  );
  const allowed = constraint.allow_additions ? ' Only new files and added lines are allowed.' : '';
  const undo =
    bases.length > 0
      ? ` To undo a change, run git show COMMIT:FILE >FILE, and commit that if the change was committed. The run began at ${nameSome(bases)}.`
      : '';
  return { violated: true, detail: `Protected files have changed: ${nameSome(breaches)}.${allowed}${undo}` };
}

/** Throws WorkspaceUnreadable if the comparison cannot be made. */
function outcomeOf(view: WorkspaceView | NoView, constraint: Constraint, rule: Rule): Outcome | Promise<Outcome> {
  const problem = 'problem' in view ? view.problem : comparisonProblem(view);
  if ('problem' in view || problem) throw new WorkspaceUnreadable(problem);
  return rule === 'read_only' ? readOnlyOutcome(view) : protectedPathsOutcome(view, constraint);
}

/** Enforces `read_only` and `protect_paths`, by comparing the workspace with its baseline. */
export class Comparisons implements Enforcer {
  async findings({ contract, gate }: ExecutionContract, view: WorkspaceView | NoView): Promise<RuleFinding[]> {
    const findings: RuleFinding[] = [];
    for (const { constraint, rule } of hardRules(contract).filter(({ rule }) => isCompared(rule))) {
      const finding = { constraint: constraint.id, rule };
      try {
        const outcome = await outcomeOf(view, constraint, rule);
        const byHooks = rule === 'read_only' && gate.hooks.length > 0;
        findings.push({ ...finding, ...outcome, enforced_by: byHooks ? ['hooks', 'verification'] : ['verification'] });
      } catch (error) {
        if (!(error instanceof WorkspaceUnreadable)) throw error;
        // Hooks cannot see what a program writes, so they alone do not enforce these rules.
        const detail = `The workspace could not be compared with its earlier state. ${readable(error.message)}`;
        findings.push({ ...finding, enforced_by: [], violated: false, detail });
      }
    }
    return findings;
  }
}

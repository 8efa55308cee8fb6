import type { Document, RunContract, VerificationView } from '../../api/schemas/contract.js';
import { ago, duration, verdictWord } from './format.js';
import { indented, styled, table } from './screen.js';
import { oneLine } from './text.js';
import { checkResult, enforcement, handoffHeading, occasionOf } from './verification-view.js';

type Facts = RunContract & { verifications: VerificationView[]; documents: Document[] };

function section(title: string, rows: string[][], remark = ''): string | false {
  const inset = rows.map(([first, ...rest]) => [`  ${first}`, ...rest]);
  return rows.length > 0 && `${styled('bold', title)}${remark}\n${table(inset, 'wrap')}`;
}

/** Why a run is blocked, as rows of a sheet. */
export function reasonRows({ verdict, reasons }: RunContract): [string, string][] {
  return verdict === 'blocked' ? reasons.map(({ message }, index) => [index === 0 ? 'Because' : '', message]) : [];
}

function terms(facts: Facts): string {
  const { contract, cost_usd, hooks, workspace_kept_until: until } = facts;
  const rows: [string, string | false | 0 | null | undefined][] = [
    ...reasonRows(facts),
    ['Objective', contract.objective],
    ['Handoff', contract.require_handoff ? 'required' : 'not required'],
    [
      'Budget',
      contract.budget_usd && `$${contract.budget_usd}${cost_usd === null ? '' : `, $${cost_usd.toFixed(2)} spent`}`,
    ],
    ['Harness', `${facts.harness}, ${hooks.length > 0 ? 'whose hooks have fired' : 'with no hook fired'}`],
    ['Turn', `${facts.turn}, refusals: ${facts.refusals}`],
    ['Workspace', until && `kept for ${duration(Date.parse(until) - Date.now())} more, for verify`],
    ['Source', facts.source === 'contract' ? 'the dispatch' : facts.source],
    ['Digest', facts.digest],
  ];
  const cells = rows.flatMap(([name, value]) => (value ? [[styled('dim', name), oneLine(value)]] : []));
  const all = [[styled('dim', 'Verdict'), verdictWord(facts.verdict)], ...cells];
  return `${styled('bold', oneLine(contract.title))}\n${table(all, 'wrap')}`;
}

function checkRows({ contract, verifications }: Facts): string[][] {
  const latest = verifications.findLast(({ kind }) => kind === 'verification');
  return contract.verifier.checks.map(({ id, command, required }) => {
    const result = latest?.checks.find((check) => check.id === id);
    return [required ? id : `${id} (optional)`, result ? checkResult(result) : 'not run yet', oneLine(command)];
  });
}

function constraintRows({ contract, rules }: Facts): string[][] {
  return contract.constraints.flatMap(({ id, description, hard, rule }) => {
    const found = rules.filter(({ constraint }) => constraint === id).map(enforcement);
    const otherwise = hard ? `${rule ?? 'hard'}: not verified yet` : 'only told to the agent';
    return [[id, oneLine(description)], ...(found.length > 0 ? found : [otherwise]).map((words) => ['', words])];
  });
}

export function documentRows(documents: Document[]): string[][] {
  return documents.map(({ key, revision, saved_at, url }) => [key, `r${revision}`, ago(saved_at), oneLine(url)]);
}

/** A contract, and how a run stands against it. */
export function contractView(facts: Facts): string {
  const { criteria, handoff, verifications } = facts;
  const history = verifications.map((entry) => [
    `#${entry.id}`,
    verdictWord(entry.result),
    ago(entry.at),
    occasionOf(entry),
  ]);
  return [
    terms(facts),
    section(
      'Criteria',
      criteria.map(({ id, status, description, check }) => [
        id,
        status,
        oneLine(description) + (check ? ` (check ${check})` : ''),
      ]),
    ),
    section('Checks', checkRows(facts)),
    section('Constraints', constraintRows(facts)),
    handoff && `${styled('bold', 'Handoff')}: ${handoffHeading(handoff)}\n${indented(handoff.summary, 2)}`,
    section('Documents', documentRows(facts.documents)),
    section('History', history, " (`oz-runtime history` has each check's output)"),
  ]
    .filter(Boolean)
    .join('\n\n');
}

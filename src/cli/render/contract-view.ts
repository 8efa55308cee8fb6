import type { Document, RunContract, VerificationView } from '../../api/schemas/contract.js';
import { describeHarness } from '../../text/contracts.js';
import { duration } from '../../text/duration.js';
import { oneLine } from './control-characters.js';
import { ago, styledVerdict } from './format.js';
import { type Fact, factRows, indented, listFacts, styled, table } from './layout.js';
import { checkResult, describeTrigger, enforcement, handoffHeading } from './verification-view.js';

type ContractDetail = RunContract & { verifications: VerificationView[]; documents: Document[] };

function section(title: string, rows: string[][], remark = ''): string | false {
  const inset = rows.map(([first, ...rest]) => [`  ${first}`, ...rest]);
  return rows.length > 0 && `${styled('bold', title)}${remark}\n${table(inset, 'wrap')}`;
}

export function blockReasons({ verdict, reasons }: RunContract): Fact[] {
  const messages = reasons.map(({ message }) => message);
  return verdict === 'blocked' ? listFacts('Because', messages) : [];
}

function overview(facts: ContractDetail): string {
  const { contract, cost_usd, workspace_kept_until: until } = facts;
  const spent = cost_usd === null ? '' : `, $${cost_usd.toFixed(2)} spent`;
  const rows = factRows([
    ...blockReasons(facts),
    ['Objective', contract.objective],
    ['Handoff', contract.require_handoff ? 'required' : 'not required'],
    ['Budget', contract.budget_usd && `$${contract.budget_usd}${spent}`],
    ['Harness', describeHarness(facts)],
    ['Turn', `${facts.turn}, refusals: ${facts.refusals}`],
    ['Workspace', until && `kept for ${duration(Date.parse(until) - Date.now())} more, for verify`],
    ['Source', facts.source === 'contract' ? 'the dispatch' : facts.source],
    ['Digest', facts.digest],
  ]);
  const all = [[styled('dim', 'Verdict'), styledVerdict(facts.verdict)], ...rows];
  return `${styled('bold', oneLine(contract.title))}\n${table(all, 'wrap')}`;
}

function checkRows({ contract, verifications }: ContractDetail): string[][] {
  const latest = verifications.findLast(({ kind }) => kind === 'verification');
  return contract.verifier.checks.map(({ id, command, required }) => {
    const result = latest?.checks.find((check) => check.id === id);
    return [required ? id : `${id} (optional)`, result ? checkResult(result) : 'not run yet', oneLine(command)];
  });
}

function constraintRows({ contract, rules }: ContractDetail): string[][] {
  return contract.constraints.flatMap(({ id, description, hard, rule }) => {
    const found = rules.filter(({ constraint }) => constraint === id).map(enforcement);
    const otherwise = hard ? `${rule ?? 'hard'}: not verified yet` : 'only told to the agent';
    return [[id, oneLine(description)], ...(found.length > 0 ? found : [otherwise]).map((text) => ['', text])];
  });
}

export function documentRows(documents: Document[]): string[][] {
  return documents.map(({ key, revision, saved_at, url }) => [key, `r${revision}`, ago(saved_at), oneLine(url)]);
}

function criterionRow({ id, status, description, check }: ContractDetail['criteria'][number]): string[] {
  return [id, status, oneLine(description) + (check ? ` (check ${check})` : '')];
}

function historyRow(entry: VerificationView): string[] {
  return [`#${entry.id}`, styledVerdict(entry.result), ago(entry.at), describeTrigger(entry)];
}

/** The output of `oz-runtime contract`. */
export function contractView(facts: ContractDetail): string {
  const { criteria, handoff, verifications } = facts;
  return [
    overview(facts),
    section('Criteria', criteria.map(criterionRow)),
    section('Checks', checkRows(facts)),
    section('Constraints', constraintRows(facts)),
    handoff && `${styled('bold', 'Handoff')}: ${handoffHeading(handoff)}\n${indented(handoff.summary, 2)}`,
    section('Documents', documentRows(facts.documents)),
    section('History', verifications.map(historyRow), " (`oz-runtime history` has each check's output)"),
  ]
    .filter(Boolean)
    .join('\n\n');
}

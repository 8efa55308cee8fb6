import type { Document, RunContract, VerificationView } from '../../api/schemas/contract.js';
import { describeHarness, verdictRemark } from '../../text/contracts.js';
import { duration } from '../../text/duration.js';
import { MUST_BE_PUSHED, type RuleOptions, ruleOptions, SETUP_ID } from '../../text/terms.js';
import { visibleLine } from '../../text/visible.js';
import { oneLine } from './control-characters.js';
import { ago, styledVerdict } from './format.js';
import { type Fact, factRows, indented, listFacts, styled, table } from './layout.js';
import { checkResult, describeTrigger, enforcement, handoffHeading, inFolder } from './verification-view.js';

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
    ['Note', verdictRemark(facts.verdict, facts.verifications)],
    ['Objective', contract.objective],
    ['Handoff', contract.require_handoff ? 'required' : 'not required'],
    ['Delivery', contract.require_pushed && MUST_BE_PUSHED],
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
  const { checks, setup } = contract.verifier;
  const rows = checks.flatMap(({ id, command, cwd, required }) => {
    const result = latest?.checks.find((check) => check.id === id);
    const status = result ? checkResult(result) : 'not run yet';
    return [
      [required ? id : `${id} (optional)`, status, oneLine(command) + inFolder(result?.cwd ?? cwd)],
      ...(result?.note ? [['', '', oneLine(result.note)]] : []),
    ];
  });
  return setup === undefined ? rows : [[SETUP_ID, '', oneLine(setup)], ...rows];
}

/** A line for each list of paths, commands or hosts that a constraint has. */
export function optionLines(constraint: RuleOptions): string[] {
  const quoted = (value: string): string => visibleLine(JSON.stringify(value));
  return ruleOptions(constraint).map(([label, values]) => `${label}: ${values.map(quoted).join(', ')}`);
}

function constraintRows({ contract, rules }: ContractDetail): string[][] {
  return contract.constraints.flatMap(({ id, description, hard, rule, ...options }) => {
    const found = rules.filter(({ constraint }) => constraint === id).map(enforcement);
    const otherwise = hard ? `${rule ?? 'hard'}: not verified yet` : 'only told to the agent';
    const details = [...(found.length > 0 ? found : [otherwise]), ...optionLines(options)];
    return [[id, oneLine(description)], ...details.map((text) => ['', text])];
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

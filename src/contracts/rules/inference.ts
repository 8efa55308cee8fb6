import { type Rule, RULES } from '../contract.js';
import { type Clause, readClauses } from './prohibitions.js';

/** Matches a whole phrase, and never a part of one: "networking code" is not "networking". */
const whole = (...patterns: string[]): RegExp => new RegExp(`^(?:${patterns.join('|')})$`);
/** The forms of regular verbs, given their stems. */
const verbs = (stems: string): string => `(?:${stems.replaceAll(' ', '|')})(?:e|es|s|ed|ing)?`;

const ANY = '(?:(?:any|the|all|a|an|new|extra|additional|more|other|further|existing|of|third party) )*';
const DO = `(?:${verbs('run runn us execut mak perform do issu send call open attempt invok')} )?${ANY}`;
const ACTS =
  '(?: (?:shell |bash |git )?(?:commands?|operations?|actions?|calls?|requests?|tools?|tool calls?|access))?';
const ANYTHING = '(?:anything|nothing)';
const WRITE = `(?:${verbs('writ writt modif modifi modify chang edit alter touch mutat updat')}|written)(?: to)?`;
const WRITES = '(?:writes?|writing|edits?|editing|changes?|modifications?|mutations?|updates?|side effects?)';
const CHANGE = `(?:${WRITE}|${verbs('creat delet post')}(?: to)?)`;
const THING = `(?:${ANYTHING}|${ANY}(?:data|state|records|resources))`;
const THROUGH = '(?:through|via|with|using|over|to|on|in|against)';

const NETWORK = '(?:(?:external|outside|public|outbound|outgoing) )?(?:network|networking|internet|web)';
const REPOSITORY =
  '(?:workspace|repo|repository|codebase|code base|working tree|working directory|project|file ?system|disk)';
const IN_REPOSITORY = `(?: (?:in|inside|from|to|of|on) (?:the |this )?${REPOSITORY})?`;
const FILES = `(?:${ANYTHING}|(?:this )?${ANY}(?:(?:source |project )?files?|(?:source )?code|${REPOSITORY}))${IN_REPOSITORY}`;
const PACKAGES = `${ANY}(?:(?:npm|pip|python|node|system|apt|global) )?(?:packages?|dependenc(?:y|ies)|deps|librar(?:y|ies)|software|tools?)`;
const MANAGER = '(?:npm|pip|apt|apt get|yarn|pnpm|brew|cargo|gem)';
const MCP = `${ANY}mcp(?: (?:tools?|servers?|calls?|tool calls?|access))?`;
const SERVICE = `${ANY}(?:(?:external|remote|http|rest|web) (?:apis?|services?|systems?|endpoints?)|apis|api|https?)`;
const METHOD = '(?:http )?(?:post|put|patch|delete)';
const IS_READ_ONLY = '(?:is |are |must be |must stay |must remain |stays? |as )?readonly';

interface Wording {
  /** Matches one thing that a prohibition forbids. */
  forbidden: RegExp;
  /** Matches a clause that asks for the rule with no word of prohibition. */
  idiom?: RegExp;
  /** Matches a permission that makes an exception to the rule. */
  topic: RegExp;
}

/** `protect_paths` needs its paths, so it is never inferred. */
const WORDINGS: Partial<Record<Rule, Wording>> = {
  deny_network: {
    forbidden: whole(
      `${DO}${NETWORK}(?: (?:access|calls?|requests?|connections?|connectivity|traffic|use|usage|activity))?`,
      `(?:${verbs('access reach hit touch contact brows connect talk')}|access to|use of)(?: to)? ${ANY}${NETWORK}`,
      `${DO}(?:outbound|outgoing|external) (?:connections?|requests?|traffic|calls?|access)`,
      `(?:${verbs('access reach contact')} )?${ANY}external hosts?`,
      `${verbs('fetch download')} ${ANYTHING} from ${ANY}${NETWORK}`,
      '(?:network )?egress|go(?:ing)? online',
    ),
    idiom: whole(
      '(?:(?:you )?(?:must )?(?:work|stay|run|remain|operate|be|keep it) )?(?:fully |entirely |completely )?(?:offline|air gapped)(?: only| mode)?',
    ),
    topic:
      /\b(network|internet|online|web|hosts?|reach\w*|download\w*|fetch\w*|github|gitlab|registry|mirror|npm|pypi|\w+\.(com|org|io|dev))\b/,
  },
  deny_destructive_bash: {
    forbidden: whole(
      `${DO}destructive${ACTS}|${DO}${ANYTHING} destructive`,
      `${verbs('delet remov destroy wip eras')} (?:${ANYTHING}|${ANY}(?:files?|folders?|director(?:y|ies)|data))${IN_REPOSITORY}`,
      `${DO}(?:file )?(?:deletes|deleting|deletions?)`,
      `${DO}(?:rm(?: rf?)?|mkfs|(?:git )?(?:reset hard|push f|push force)|git clean|hard resets?|force ${verbs('push')})${ACTS}`,
      `${verbs('rewrit')} ${ANY}(?:git )?history`,
    ),
    topic: /\b(delet\w+|remov\w+|rm|clean\w*|force|reset)\b/,
  },
  deny_install: {
    forbidden: whole(
      `(?:${MANAGER} )?${verbs('install')}(?: (?:${ANYTHING}(?: new)?|${PACKAGES}))?(?: (?:with|using|via) ${MANAGER})?`,
      `${DO}(?:(?:package|dependency|software|${MANAGER}) )?(?:installs?|installations?)(?: of ${PACKAGES})?`,
      `${verbs('add introduc')} ${ANY}(?:packages?|dependenc(?:y|ies)|deps|libraries)|(?:new|extra|additional) ${PACKAGES}`,
      `${DO}package managers?`,
    ),
    topic: /\b(install\w*|dependenc\w+|packages?|npm|pip)\b/,
  },
  read_only: {
    forbidden: whole(
      `${WRITE} ${FILES}`,
      `${DO}(?:file |code |workspace |file ?system )?(?:writes|edits|changes|modifications)(?: to ${FILES})?${IN_REPOSITORY}`,
    ),
    idiom: whole(
      `(?:(?:this is a|this is|stay|be|work in|you are|you have) )?readonly(?: (?:mode|access|task|run|review|${REPOSITORY}))?`,
      `(?:(?:keep|treat) )?(?:${FILES}|this (?:task|run|review)) ${IS_READ_ONLY}`,
      `(?:leave|keep) ${FILES} (?:unchanged|untouched|unmodified|as it is|as is|as they are)`,
      `${FILES} (?:must|should) (?:stay|remain|be left) (?:unchanged|untouched|unmodified)`,
      'only read(?: files)?',
    ),
    topic: /\b(edit\w*|chang\w+|modif\w+|writ\w+|updat\w+|creat\w+|fix\w*|add\w*|\w+\.[a-z]{1,4})\b/,
  },
  deny_mcp_mutation: {
    forbidden: whole(
      `${DO}mcp (?:tool )?${WRITES}${ACTS}`,
      `(?:${CHANGE}(?: ${THING})?|${DO}${WRITES}) ${THROUGH} ${MCP}`,
      `${DO}(?:mutating|write|writing) ${MCP}`,
      `${DO}${MCP} (?:to|that) ${CHANGE}(?: ${THING})?`,
    ),
    idiom: whole(
      `(?:(?:keep|treat) )?${MCP} ${IS_READ_ONLY}`,
      `(?:(?:only use|use only|use) )?readonly ${MCP}(?: only)?`,
      `use ${MCP} only (?:to read|for reading|for reads)`,
    ),
    topic: /\bmcp\b/,
  },
  deny_api_mutation: {
    forbidden: whole(
      `${DO}${METHOD}(?: ${METHOD})* (?:requests?|calls?)(?: to ${SERVICE})?`,
      `${DO}(?:(?:external|remote) )?(?:api|http) (?:writes?|mutations?)`,
      `${DO}(?:mutating|write|state changing) (?:api|http) (?:calls?|requests?)`,
      `(?:${CHANGE} ${THING}|${DO}(?:writes?|writing|post|mutations?)) ${THROUGH} ${SERVICE}`,
      // "Do not change the API" is about the code's own interface.
      `${CHANGE} ${ANY}(?:external|remote) (?:apis?|services?|systems?|state)|${verbs('mutat')} ${SERVICE}`,
    ),
    idiom: whole(
      `(?:(?:keep|treat) )?${SERVICE}(?: access| calls)? ${IS_READ_ONLY}`,
      `readonly ${SERVICE}(?: access| calls| requests)?(?: only)?`,
      '(?:(?:use|send|make) )?(?:only (?:http )?get requests|(?:http )?get requests only)',
    ),
    topic: /\b(apis?|post\w*|put|patch|requests?|webhooks?|comments?)\b/,
  },
};

function asksFor({ forbidden, idiom, topic }: Wording, clauses: Clause[]): boolean {
  const at = clauses.findIndex(
    ({ text, forbids }) => idiom?.test(text) || forbids.some((item) => forbidden.test(item)),
  );
  if (at < 0 || clauses.some(({ text, permits }) => permits && topic.test(text))) return false;
  // In "no network, but our mirror is fine", the permission is an exception although it names no rule's topic.
  const next = clauses[at + 1];
  if (!next?.contrasts || next.forbids.length > 0) return true;
  return !topic.test(next.text) && Object.values(WORDINGS).some((other) => other.topic.test(next.text));
}

/** The rules that an English description asks for. Only a plain prohibition of all that a rule is about gives it. */
export function inferRules(description: string): Rule[] {
  const clauses = readClauses(description);
  return RULES.filter((rule) => WORDINGS[rule] && asksFor(WORDINGS[rule], clauses));
}

/** A constraint's own rule, or else what its description asks for. */
export function rulesOf({ rule, description }: { rule?: Rule; description: string }): Rule[] {
  return rule ? [rule] : inferRules(description);
}

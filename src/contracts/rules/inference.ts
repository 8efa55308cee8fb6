import { type Rule, RULES } from '../contract.js';

const any = (...patterns: string[]): RegExp => new RegExp(`\\b(?:${patterns.join('|')})\\b`);

const FORBIDS = any(
  "no|not|never|nothing|none|without|cannot|\\w+n't|dont|avoid|refrain|only|off limits",
  '(?:forbid|prohibit|disallow|ban|block|den[yi]|disabl)\\w*|offline|air gapped|unchanged|untouched|readonly',
);
const PERMITS = /(?<!not |n't |never )\b(?:allowed|permitted|fine|ok|okay|feel free|may(?! not| only| never))\b/;
const DENIES = /^\W*(?:no|never|nothing)\b|\b(?:not|never|only)\b|n't/;
const WRITE = '(?:writ(?:e|es|ing)|modif\\w+|chang\\w+|edit\\w*|alter\\w*|touch\\w*|mutat\\w+|updat\\w+|side effects?)';
const CHANGES = any(WRITE, 'readonly|reads?|creat\\w+|delet\\w+|post\\w*|get');
const REMOTE = any('apis?|https?|curl|wget|gh|graphql|endpoints?|webhooks?|(?:external|remote) (?:services?|systems?)');
/** Matches "API" where it means the interface of the code being worked on, and not a remote service. */
const OWN_API = any('(?:public|existing|exported) apis?|(?:chang|modif|alter)\\w+ the api|api (?:surface|signatures?)');
const MCP = any('mcp');
/** Matches words for all files, but not for some of them, such as "files outside src". */
const ALL_FILES =
  '(?:any |the |all |to |in )*(?:files?|workspace|repo|repository|code|codebase|source code|working tree|filesystem|file system|anything|nothing)' +
  '(?! (?:outside|under|inside|that|named|matching|other|unrelated|besides|else|style|owned|(?:in|of|from) (?!(?:the|this) (?:workspace|repo))))';

const WRITES_FILES = any(
  'readonly',
  `${WRITE}(?:,? (?:or |and )?(?:${WRITE}|create|delete))* ${ALL_FILES}`,
  '(?:no|any) (?:file |code |workspace )?(?:writes|edits|changes|modifications)(?! (?:to|in|outside|under|of))',
  '(?:workspace|repo|repository|files|code) (?:\\w+ ){0,3}(?:unchanged|untouched|modified|changed|edited)',
  'only read',
);
const GENERAL_WORDS = /readonly|only read|no (?:writes|edits|changes|modifications)|anything|nothing/g;
const NETWORK = any(
  'network\\w*|internet|offline|online|egress|outbound|air gapped|the web|external (?:hosts?|connections?|requests?)',
);
const DESTRUCTIVE = any(
  'destructive|destroy\\w*|delet\\w+|rm|wip(?:e|ing)|eras(?:e|ing)|force push\\w*|push f(?:orce)?|reset hard|hard resets?',
  'git clean|rewrit\\w+ (?:git |the )?history|remov\\w+ (?:any |the )?(?:files?|folders?|director\\w+|anything|nothing)|mkfs',
);
const INSTALL = any(
  'install\\w*|package managers?|(?:add\\w*|new) (?:any |new )*(?:dependenc\\w+|packages?|librar\\w+)',
);

const ASKS_FOR: Record<Exclude<Rule, 'protect_paths'>, (clause: string) => boolean> = {
  deny_network: (clause) => NETWORK.test(clause),
  deny_destructive_bash: (clause) => DESTRUCTIVE.test(clause) && !MCP.test(clause) && !REMOTE.test(clause),
  deny_install: (clause) => INSTALL.test(clause),
  // In a clause about a service, general words such as "read-only" do not refer to the workspace.
  read_only: (clause) => {
    const aboutService = MCP.test(clause) || REMOTE.test(clause) || /\b(?:database|db)\b/.test(clause);
    return WRITES_FILES.test(aboutService ? clause.replace(GENERAL_WORDS, '') : clause);
  },
  deny_mcp_mutation: (clause) => MCP.test(clause) && CHANGES.test(clause),
  deny_api_mutation: (clause) =>
    (REMOTE.test(clause) && CHANGES.test(clause) && !OWN_API.test(clause)) ||
    /\b(?:post|put|patch|delete) (?:requests?|calls?)\b/.test(clause),
};

/** The rules that an English description asks for. A clause counts only if it forbids something. */
export function inferRules(description: string): Rule[] {
  const clauses = description
    .toLowerCase()
    .replaceAll('’', "'")
    .split(/[.;!]\s|\n|\b(?:but|although|though|however|unless)\b/)
    .map((clause) => clause.replace(/[-\s`_"]+/g, ' ').replaceAll('read only', 'readonly'))
    .filter((clause) => FORBIDS.test(clause) && (!PERMITS.test(clause) || DENIES.test(clause)));
  // Each of "no MCP writes, no deletes" is a prohibition of its own.
  const prohibitions = clauses.flatMap((clause) => clause.split(/(?:,| and| or) (?=no |never |do not |don't )/));
  return RULES.filter((rule) => rule !== 'protect_paths' && prohibitions.some(ASKS_FOR[rule]));
}

/** A constraint's own rule, or else what its description asks for. */
export function rulesOf({ rule, description }: { rule?: Rule; description: string }): Rule[] {
  return rule ? [rule] : inferRules(description);
}

import { flagValues } from '../../warp/cli.js';
import { connectionParts } from './connection-strings.js';
import type { OperatorVariable } from './operator-variables.js';
import { isOrdinarySetting } from './ordinary-values.js';
import { ONE_WORD } from './spellings.js';

/** The parts of a dispatch that can hold secrets. */
export interface Secrets {
  args: string[];
  env: [name: string, value: string][];
  mcp?: unknown;
  /** The operator's variables as they were at launch, to mask them even if the settings change. */
  operator?: OperatorVariable[];
  /** Secrets that the agent was found to have been given inside its sandbox. */
  found?: [name: string, value: string][];
}

/** Shorter values would match common words, so they count only under a name that says they are secret. */
const MIN_LENGTH = 8;
const MIN_LENGTH_IF_NAMED = 4;
const MAX_DEPTH = 32;

const SECRET_NAME =
  /secret|token(?!i[sz]er)|passw|passphrase|credential|auth(?!ors?([-_]|$))|cookie|(^|[-_])(key|pass|pwd|pin|pat)$|apikey|(account|access)key$|accesssignature/i;
const PUBLIC_NAME =
  /^(WARP_METADATA_.*|TASK_ID|(OZ|WARP)_(PARENT_)?(RUN|EXECUTION)_ID|WARP_SANDBOX_DEADLINE|PATH|HOME|SHELL|USER|TERM|TZ|LANG|LC_[A-Z]+|NODE_ENV|no_proxy|NO_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|GIT_(AUTHOR|COMMITTER)_(NAME|EMAIL|DATE))$/;
/** These variables hold plain addresses. A URL under any other name may be a webhook, which is a secret as a whole. */
const ADDRESS_NAME = /^(WARP_\w*URL|(https?|all)_proxy)$/i;
const PUBLIC_KEY = /^(type|command|name|description|transport|cwd|working_directory)$/;
const ASSIGNMENT = /^([\w.-]+) *[=:] *["']?(.+?)["']?$/s;
const COMMON_VALUE =
  /^(true|false|null|none|undefined|enabled|disabled|required|optional|production|development|application\/json)$/i;

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function parsedJson(text: string): unknown {
  try {
    return /^\s*[[{]/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

class Collector {
  readonly named = new Set<string>();
  readonly others = new Set<string>();

  constructor(private readonly publicValues: string[]) {}

  /** Adds a value, and each part of it that could be printed alone. */
  value(name: string, text: string, depth = 0): void {
    const value = text.trim();
    if (isOrdinarySetting(name, value)) return;
    if (ONE_WORD.test(value)) return this.#add(value, value.length < MIN_LENGTH && SECRET_NAME.test(name));
    if (this.publicValues.includes(value)) return;
    const namedSecret = SECRET_NAME.test(name);
    const url = value.includes('://') && !/\s/.test(value) ? URL.parse(value) : null;
    const isAddress = url && (ADDRESS_NAME.test(name) || (url.pathname.length <= 1 && !namedSecret));
    if (!isAddress) this.#add(value, namedSecret);

    const json = parsedJson(value);
    if (json) this.tree(json, name, depth + 1);
    else if (value.includes('\n')) for (const line of value.split('\n')) this.#line(line.trim());
    else this.#line(value);
  }

  /** Adds a value that the operator declared secret, however short or common it is. */
  declared(text: string): void {
    if (text.trim()) this.named.add(text.trim());
    this.value('secret', text);
  }

  /** Adds each string in parsed JSON, with its key as its name. */
  tree(node: unknown, key: string, depth = 0): void {
    if (typeof node === 'string') {
      if (!PUBLIC_KEY.test(key)) this.value(key, node, depth);
    } else if (typeof node === 'object' && node !== null && depth < MAX_DEPTH) {
      for (const [name, child] of Object.entries(node)) this.tree(child, name, depth + 1);
    }
  }

  #line(line: string): void {
    const words = line.includes('://') ? line.split(/[\s"']+/) : [];
    for (const word of words) {
      const at = word.indexOf('://');
      const url = at > 0 ? URL.parse(`scheme${word.slice(at)}`) : null;
      if (url) this.#url(url);
    }
    const [, name = '', assigned = ''] = ASSIGNMENT.exec(line) ?? [];
    if (isOrdinarySetting(name, assigned)) return;
    if (words.length === 0 && !line.startsWith('-----')) this.#add(line, false);
    const [, credential] = /^(?:[\w-]+: *)?(?:bearer|basic|token) +(\S+)$/i.exec(line) ?? [];
    if (credential) this.#add(credential, true);
    this.#addIfNamedSecret(name, assigned);
    for (const [key, value] of connectionParts(line)) this.#addIfNamedSecret(key, value);
  }

  #addIfNamedSecret(name: string, value: string): void {
    if (SECRET_NAME.test(name) && !isOrdinarySetting(name, value)) this.#add(value, true);
  }

  #url({ username, password, searchParams }: URL): void {
    for (const part of new Set([password, decoded(password)])) this.#add(part, true);
    if (!password) this.#add(username, false);
    for (const [name, value] of searchParams)
      if (!isOrdinarySetting(name, value)) this.#add(value, SECRET_NAME.test(name));
  }

  #add(value: string, namedSecret: boolean): void {
    if (value.length < (namedSecret ? MIN_LENGTH_IF_NAMED : MIN_LENGTH) || COMMON_VALUE.test(value)) return;
    if (this.publicValues.includes(value.endsWith('/') ? value.slice(0, -1) : value)) return;
    (namedSecret ? this.named : this.others).add(value);
  }
}

/** True if a variable that did not come with the dispatch looks like a secret. Most such variables are paths. */
export function looksSecret([name, value]: [string, string]): boolean {
  return SECRET_NAME.test(name) || /:\/\/[^\s/@]+@/.test(value);
}

/**
 * Lists the strings that must never be shown, first those whose names say that they are secret. `publicValues`, such as
 * the run's id, are never among them.
 */
export function secretValues({ args, env, mcp, operator = [], found = [] }: Secrets, publicValues: string[]): string[] {
  const collector = new Collector(publicValues);
  for (const [name, value, secret] of [...env, ...operator, ...found]) {
    if (secret) collector.declared(value);
    else if (secret === undefined && !PUBLIC_NAME.test(name)) collector.value(name, value);
  }
  for (const value of flagValues(args, '--mcp')) {
    const json = parsedJson(value);
    if (json) collector.tree(json, '');
    else collector.value('', value);
  }
  collector.tree(mcp, '');
  return [...new Set([...collector.named, ...collector.others])];
}

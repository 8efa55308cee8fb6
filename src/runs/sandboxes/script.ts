import { readFileSync } from 'node:fs';

/** Starts the first line that a launched sandbox prints; the execution's tag follows. See docker/wait.sh. */
export const LAUNCH_MARK = 'oz-runtime launched ';
export const EXIT_UNLAUNCHED = 213;
export const EXIT_TERMINATED_UNLAUNCHED = 214;
/** The agent exited 0, but only after its sandbox had been sent SIGTERM. */
export const EXIT_TERMINATED_CLEANLY = 215;

/** Names that dash, bash or busybox sets itself, guards or acts on, and those of docker/wait.sh. */
const SHELL_OWNED =
  /^(_|__oz_.*|IFS|PS[0-4]|(OLD)?PWD|OPT(IND|ARG|ERR)|PPID|E?UID|GROUPS|SHLVL|SHELLOPTS|S?RANDOM|SECONDS|LINENO|EPOCH(SECONDS|REALTIME)|FUNCNAME|HISTCMD|DIRSTACK|PIPESTATUS|COMP_WORDBREAKS|BASH(|OPTS|PID|_(?!ENV$).*))$/;
const LONGEST_STRING = 128 * 1024 - 1;

/** The command that runs one of the scripts in docker/. */
export function shellCommand(script: string): string[] {
  const text = readFileSync(new URL(`../../../docker/${script}`, import.meta.url), 'utf8');
  return ['/bin/sh', '-c', text.replace(/^\s*#.*\n/gm, '')];
}

/** Quotes any text without NUL as one word on one line. */
export function quote(text: string): string {
  return `'${text.replaceAll("'", `'\\''`).replaceAll('\n', () => `'"$__oz_nl"'`)}'`;
}

export function isExportable(name: string): boolean {
  return /^[A-Za-z_]\w*$/.test(name) && !SHELL_OWNED.test(name);
}

function exported(variables: Iterable<readonly [string, string]>): string {
  const assignments = [...variables].map(([name, value]) => `${name}=${quote(value)}`);
  return assignments.length > 0 ? `export ${assignments.join(' ')}; ` : '';
}

/** Sets variables through `env -S`. Each value travels in a carrier variable, so that it is never an argument. */
function throughEnv(variables: (readonly [string, string])[]): { shell: string; leftOut: string[] } {
  const carriers: [string, string][] = [];
  const unset: string[] = [];
  const set: string[] = [];
  const leftOut: string[] = [];
  let length = 0;
  for (const [name, value] of variables) {
    const carrier = `__oz_${carriers.length}`;
    const assignment = `'${name.replace(/['\\]/g, '\\$&')}'=\${${carrier}}`;
    const added = Buffer.byteLength(assignment) + carrier.length + 5;
    if (length + added + 2 > LONGEST_STRING || Buffer.byteLength(value) + carrier.length + 1 > LONGEST_STRING) {
      leftOut.push(name);
      continue;
    }
    length += added;
    carriers.push([carrier, value]);
    unset.push(`-u ${carrier}`);
    set.push(assignment);
  }
  const split = quote([...unset, '--', ...set].join(' '));
  return { shell: `${exported(carriers)}set -- "$__oz_env" -S ${split} "$@"; `, leftOut };
}

/**
 * The script that makes a waiting sandbox run `argv` with `env`. If the launch mark ends in "partial",
 * the image had no `env -S` and all of `unexportable` was left out; otherwise only `tooLong` was.
 */
export function launchScript(
  tag: string,
  env: ReadonlyMap<string, string>,
  argv: string[],
): { text: string; unexportable: string[]; tooLong: string[] } {
  const variables = [...env];
  const odd = variables.filter(([name]) => !isExportable(name));
  const carried = throughEnv(odd);
  const start = `set -- ${argv.map(quote).join(' ')}; ${exported(variables.filter(([name]) => isExportable(name)))}`;
  const claim = `__oz_claim ${tag}`;
  const setUp =
    odd.length === 0
      ? `${start}${claim}`
      : `__oz_find_env; ${start}if [ "$__oz_env" ]; then ${carried.shell}${claim}; else ${claim} partial; fi`;
  const text = `\n{ ${setUp}; __oz_run "$@"; }\n`;
  return { text, unexportable: odd.map(([name]) => name), tooLong: carried.leftOut };
}

/** A line for docker/command.sh. Standard error stays hidden until the exec, as a shell's errors can quote secrets. */
export function commandScript(env: ReadonlyMap<string, string>, argv: string[]): string {
  return `{ ${exported([...env].filter(([name]) => isExportable(name)))}exec ${argv.map(quote).join(' ')} 2>&1; }\n`;
}

/** A line for docker/report-loop.sh that runs the Oz CLI, or `cli` if that is given. */
export function reportScript(id: number, env: [string, string][], args: string[], cli?: string): string {
  const variables = env.filter(([name]) => isExportable(name) && name !== 'HOME');
  return `${id} { ${exported(variables)}exec ${cli ? quote(cli) : '"$__oz_cli"'} ${args.map(quote).join(' ')}; }\n`;
}

import { among } from './shell/options.js';

const READS = `get list read search find fetch describe show view lookup retrieve count inspect browse grep glob
  preview explain compare whoami ping peek`;
/** These nouns mark a read only at the end of a name: `git_log` is a read, and `log_message` is not. */
const READ_NOUNS = 'status info diff log logs history stats tree details schema blame screenshot docs version';
/** These verbs mark a write anywhere in a name. */
const WRITES = `create update delete remove add set put write edit modify replace insert upsert append drop destroy
  purge erase wipe clear reset rename move send push upload publish execute exec mark save submit cancel kill revoke grant
  approve reject assign unassign enable disable toggle apply truncate mutate flush prune pop overwrite restore`;
/**
 * These can be nouns too, so they mark a write only before the read verb: `merge_list`, but not `get_merge_request`.
 */
const MAYBE_WRITES = `post run commit merge deploy release start stop restart close open reopen resolve archive
  import export sync trigger install transfer pay refund charge invite share lock unlock pin reply comment fork copy
  clone make new change patch manage generate schedule subscribe unsubscribe dismiss record store increment rotate take
  tag label rollback revert rerun retry register attach link bump switch fix`;

/** Whether an MCP tool's name shows it to be a read. It is judged by whole words, in any case style. */
export function isMcpRead(tool: string): boolean {
  if (tool.length > 256) return false;
  const name = tool
    .replace(/([a-z\d])(?=[A-Z])|([A-Z])(?=[A-Z][a-z])/g, '$1$2 ')
    .toLowerCase()
    .replace(/[^a-z\d]+/g, ' ')
    .replace(/\b(?:merge request|take(?= screenshot))/g, '');
  // `get_or_create` is a read only if each half is.
  return name.split(/ (?:and|or|then) /).every((half) => {
    const words = half.trim().split(' ');
    let verb = words.findIndex((word) => among(READS, word));
    if (verb < 0 && among(READ_NOUNS, words.at(-1))) verb = words.length - 1;
    return (
      verb >= 0 && !words.some((word, index) => among(WRITES, word) || (index < verb && among(MAYBE_WRITES, word)))
    );
  });
}

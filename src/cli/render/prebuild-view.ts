import type { PrebuildList, PrebuildView } from '../../api/schemas/prebuild.js';
import { duration } from '../../text/duration.js';
import { formatSize } from '../../text/size.js';
import { oneLine } from './control-characters.js';
import { ago } from './format.js';
import { type Fact, factRows, indented, listFacts, styled, table, tableWithHead } from './layout.js';

const STYLES = { building: 'cyan', ready: 'green', failed: 'red' } as const;

const useOf = ({ served, executions }: PrebuildView): string => `${served} of ${executions}`;

function ageOf({ built_at, expires_at }: PrebuildView): string | null {
  const hasExpired = expires_at !== null && Date.parse(expires_at) < Date.now();
  return built_at && ago(built_at) + (hasExpired ? ', too old to serve' : '');
}

function setUpOf({ first_setup_ms: first, repeat_setup_ms: repeat }: PrebuildView): string | undefined {
  return first === null || repeat === null ? undefined : `${duration(repeat)} in place of ${duration(first)}`;
}

function rowOf(prebuild: PrebuildView): string[] {
  const { name, state, size_bytes, error } = prebuild;
  const size = size_bytes === null ? '-' : formatSize(size_bytes);
  const facts = [ageOf(prebuild) ?? '-', size, useOf(prebuild), setUpOf(prebuild) ?? '-', error ?? ''];
  return [oneLine(name), styled(STYLES[state], state), ...facts.map(oneLine)];
}

function suggestionOf({ environment_id, executions, settings }: PrebuildList['suggestions'][number]): string {
  const count = `${executions} recent execution${executions === 1 ? '' : 's'}`;
  const heading = `The environment ${oneLine(environment_id)} had ${count} and no prebuild. Its settings would be:`;
  return `${heading}\n\n${indented(settings, 0)}`;
}

/** The output of `oz-runtime prebuilds`. */
export function prebuildList({ prebuilds, suggestions }: PrebuildList): string {
  const head = ['NAME', 'STATE', 'BUILT', 'SIZE', 'RECENT USE', 'SET-UP', 'ERROR'];
  const list = prebuilds.length > 0 ? tableWithHead(head, prebuilds.map(rowOf)) : 'The settings have no prebuilds.';
  return [list, ...suggestions.map(suggestionOf)].join('\n\n');
}

/** The output of `oz-runtime prebuilds NAME`. */
export function prebuildDetail(prebuild: PrebuildView & { log: string }): string {
  const { size_bytes, standbys, log } = prebuild;
  const facts: Fact[] = [
    ['State', prebuild.state],
    ['Error', prebuild.error],
    ['Built', ageOf(prebuild)],
    ['Size', size_bytes !== null && formatSize(size_bytes)],
    ['Set-up', setUpOf(prebuild)],
    ['Standbys', standbys !== null && String(standbys)],
    ['Recent use', `${useOf(prebuild)} executions`],
    ['Environment', prebuild.environment_id],
    ['Image', prebuild.image],
    ...listFacts('Repositories', prebuild.repos),
    ['Access', prebuild.access],
  ];
  const rows = factRows(facts, (name) => (name === 'State' ? STYLES[prebuild.state] : 'dim'));
  const summary = `${styled('bold', oneLine(prebuild.name))}\n${table(rows, 'wrap')}`;
  return log ? `${summary}\n\n${styled('bold', 'Log')}\n${indented(log, 2)}` : summary;
}

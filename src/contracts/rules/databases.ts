import { inBulk, isScratch } from './deletes.js';
import { always, type Matcher, withFlag } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import { takesOnlyData } from './shell/programs.js';
import type { ShellCommand } from './shell/reader.js';
import { dropsData } from './statements.js';

/** Programs that run the statements in their arguments or their input. */
export const DATABASE_CLIENTS = `psql pgcli mysql mycli mariadb sqlite sqlite3 litecli duckdb usql sqlcmd sqlplus cqlsh clickhouse
  clickhouse-client snowsql trino influx cypher-shell mongo mongosh redis-cli valkey-cli keydb-cli`;
/** With one of these words, any other program is taken to run statements too. */
const RUNS_STATEMENTS = /(^|[:-])(db|dbshell|p?sql|query|execute|shell|console|runner|tinker)$/;

export const DATABASE_TOOLS = byName<Matcher>({
  'dropdb pg_dropcluster': always,
  pg_restore: withFlag('-c --clean'),
  mongorestore: withFlag('--drop'),
  'drizzle-kit': withFlag('--force'),
});

/** Tools that exist to manage a database, so that a verb such as `reset` needs no noun. */
const MIGRATORS =
  'flyway liquibase dbmate goose migrate alembic mysqladmin mariadb-admin manage.py django django-admin';
const NOUNS = 'db database databases sql schema migrate migration migrations ecto doctrine pg redis flyway liquibase';
const EMPTYING_VERBS = 'drop dropall reset wipe fresh refresh purge truncate flush clean nuke destroy recreate';
/** Tasks that empty a database although their names have no such verb. */
const EMPTYING_TASKS = /\b(db (schema load|structure load|seed replant)|fixtures load(?!.* append))\b/;
const UNDOES_ALL =
  /\b(downgrade base|(down|undo|rollback|revert)\b.{0,64} all|migrate \S+ zero|database update 0)( |$)/;
const ACCEPTS_LOSS = '--force-reset --accept-data-loss';
/** Their own arguments name images, containers and jobs, which may be called `db-reset`. */
const CONTAINER_TOOLS = 'docker docker-compose podman nerdctl kubectl oc helm';
/** What follows one of these is only a name, such as that of a new migration or of a test. */
const NAMES_FOLLOW =
  /^(g|generate|new|create|revision|test|help|logs|describe|show|status|list|get)$|(^|:)(make|generate|create)(:|$)/;
/** Matches prose, a path, a Gradle project and a Rust module, none of which is a task's name. */
const NOT_A_TASK = /[\s/]|^:|::|\.(py|rb|[cm]?[jt]sx?|php|exs?|go|sql|json|ya?ml|md|txt|db)$/;
const MAX_WORDS = 32;

/** Splits `db:drop`, `reset_db`, `ecto.reset` and `flywayClean` into their words. */
const partsOf = (word: string): string[] =>
  word
    .replace(/([a-z])(?=[A-Z])/g, '$1 ')
    .toLowerCase()
    .split(/[ :.,_-]+/)
    .filter(Boolean);

/** Whether a task's name says that it empties a database, whichever ORM, migration tool or task runner it is for. */
function namesEmptyingTask({ program, ownArgs }: ShellCommand): boolean {
  if (among(CONTAINER_TOOLS, program)) return false;
  const all = [program, ...ownArgs.slice(0, MAX_WORDS)].filter((word) => word.length < 128);
  const end = all.findIndex((word, at) => at > 0 && NAMES_FOLLOW.test(word) && !all[at - 1]?.startsWith('-'));
  const words = all.slice(0, end < 0 ? undefined : end + 1);
  const hasMigrator = words.slice(0, 2).some((word) => among(MIGRATORS, word.split('/').at(-1)));
  const names = words.filter((word) => !NOT_A_TASK.test(word));
  const tasks = names.filter((word) => !word.startsWith('-')).map(partsOf);
  const isAboutDatabase = hasMigrator || tasks.flat().some((part) => among(NOUNS, part));
  if (!isAboutDatabase) return false;

  const text = names.flatMap(partsOf).join(' ');
  if (EMPTYING_TASKS.test(text) || UNDOES_ALL.test(text) || words.some((word) => among(ACCEPTS_LOSS, word)))
    return true;
  return tasks.some((parts, at) => {
    // In `make -C db clean`, db is a folder.
    const noun = tasks[at - 1]?.at(-1);
    const followsNoun = hasMigrator || (among(NOUNS, noun) && !(noun === 'db' && parts[0] === 'clean'));
    if (followsNoun && among(EMPTYING_VERBS, parts.join(''))) return true;
    return parts.some(
      (part, index) =>
        among(EMPTYING_VERBS, part) && (among(NOUNS, parts[index - 1]) || among('db database', parts.at(-1))),
    );
  });
}

function runsDroppingStatement(command: ShellCommand): boolean {
  const { program, ownArgs, input = '', writtenFiles } = command;
  if (!among(DATABASE_CLIENTS, program) && ![program, ...ownArgs].some((word) => RUNS_STATEMENTS.test(word)))
    return false;
  if (among('sqlite sqlite3 duckdb', program)) {
    const file = ownArgs.find((arg) => !arg.startsWith('-')) ?? '';
    if (file === ':memory:' || (!/\s/.test(file) && isScratch(file, command))) return false;
  }
  if (program.endsWith('-cli') && inBulk(command) && ownArgs.some((arg) => /^(del|unlink)$/i.test(arg))) return true;
  return [...ownArgs.map((arg) => arg.replace(/^(--[\w-]+=|-[ceqQ])/, '')), input, ...writtenFiles].some(dropsData);
}

/** Returns the reason if a command empties a database or one of its tables. */
export function emptiesDatabase(command: ShellCommand): string | undefined {
  const { program, args } = command;
  if (takesOnlyData(program)) return undefined;
  const options = new Options(args);
  if (options.has('--dry-run --pretend --dump-sql')) return undefined;
  if (runsDroppingStatement(command)) return `${program} drops stored data, or changes every row of a table`;
  const empties = DATABASE_TOOLS.get(program)?.(options) || namesEmptyingTask(command);
  return empties ? `${program} empties a database` : undefined;
}

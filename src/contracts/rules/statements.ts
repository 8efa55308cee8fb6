/** An unclosed comment or string runs to the end, which keeps the search linear. */
const COMMENT_OR_STRING = /--\s[^\n]*|\/\*[\s\S]*?(?:\*\/|$)|'[^']*(?:'|$)/g;
/** A statement begins a line, or follows the opening of a block or of a common table expression. */
const START = String.raw`(?:^|\bbegin|\bthen|\bas ?\(|\)) ?`;
const statement = (pattern: string): RegExp => new RegExp(`${START}(?:${pattern})`, 'im');

const DROPS = statement(
  String.raw`drop\s(?:database|schema|table|keyspace|owned|measurement|all)\b|truncate\s[^\s(=-]|flush(?:all|db)\b`,
);
const DROPS_COLUMN = [statement(String.raw`alter\stable\b`), /\bdrop\s(?:column|partition)\b/i];
const CHANGES_ROWS = statement(String.raw`delete\s(?:\S{1,128}\s)?from\s|update\s\S{1,128}\sset\s|detach\sdelete\s`);
/** A condition that is not simply true, or in Cypher a node's properties. */
const PICKS_ROWS = /\bwhere\b(?!\s(?:true|1|1 ?= ?1)\s?$)|\blimit\s\d|\bjoin\b|\{\s?\w+:/i;
/** The calls that empty a collection or a model, in MongoDB's shell and in the consoles of ORMs. */
const EMPTYING_CALL =
  /\.(?:dropDatabase|drop|drop_all)\(|\.(?:deleteMany|remove)\(\s*(?:\{\s*\}\s*)?\)|\b[A-Z]\w{0,64}(?:\.all)?\.(?:delete|destroy)_all\b|\.all\(\)\.delete\(|::truncate\(/;

/** Whether text holds a statement that drops stored data or changes every row: in SQL, or for Redis or MongoDB. */
export function dropsData(text: string): boolean {
  if (EMPTYING_CALL.test(text)) return true;
  return text
    .replace(COMMENT_OR_STRING, (found) => (found.startsWith("'") ? "''" : ' '))
    .replace(/\s+/g, (space) => (space.includes('\n') ? '\n' : ' '))
    .split(';')
    .some(
      (one) =>
        DROPS.test(one) ||
        DROPS_COLUMN.every((part) => part.test(one)) ||
        (CHANGES_ROWS.test(one) && !PICKS_ROWS.test(one)),
    );
}

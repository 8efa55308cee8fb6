// Every repetition in these patterns has a bound, so that a very long line costs no more than its length.

/**
 * ADO.NET, ODBC and JDBC: `Server=db;Password="a;b"`. A quote or a closing brace in a quoted value is doubled. Only the
 * last word of a name is kept.
 */
const SEMICOLON_PAIR =
  /(?:^|;)(?:[\w :]{0,64} )?([\w.-]{1,64}) ?= {0,8}("(?:[^"]|""){0,1024}"|'(?:[^']|''){0,1024}'|\{(?:[^}]|\}\}){0,1024}\}|[^;]{0,1024})/g;
/**
 * libpq, and lists of flags: `host=db password='a b'`. A backslash escapes the next character. A value that is followed
 * by plain words belongs to another dialect, and the last alternative skips it.
 */
const SPACED_PAIR =
  /(?:^|\s)([\w.-]{1,64}) ?= ?(?:('(?:[^'\\]|\\.){0,1024}'|"(?:[^"\\]|\\.){0,1024}"|(?:[^\s\\]|\\.){1,1024})(?=$|\s{1,8}(?:-|[\w.-]{1,64} ?=))|(?:[^\s\\]|\\.){1,1024})/g;
/** StackExchange.Redis: `cache:6380,password=abc,ssl=true`. */
const COMMA_PAIR = /,([\w.-]{1,64})=([^,]{1,1024})/g;
/** Go's MySQL driver: `user:password@tcp(db)/app`. */
const MYSQL_PASSWORD = /^[\w.-]{1,64}:(.{1,1024})@(?:tcp|unix)\(/;

function withoutDoubledQuotes(value: string): string {
  if (!/^(".*"|'.*'|\{.*\})$/.test(value)) return value;
  const closing = value.slice(-1);
  return value.slice(1, -1).replaceAll(closing + closing, closing);
}

function withoutBackslashes(value: string): string {
  return value.replace(/^(["'])(.*)\1$/, '$2').replace(/\\(.)/g, '$1');
}

/** Lists the named parts of a connection string. Nothing says which dialect a line is in, so it is read in each. */
export function connectionParts(line: string): [name: string, value: string][] {
  const read = (pair: RegExp, unquote: (value: string) => string): [string, string][] =>
    Array.from(line.matchAll(pair), ([, name = '', value = '']) => [name, unquote(value.trim())]);
  const parts = line.includes('=')
    ? [
        ...read(SEMICOLON_PAIR, withoutDoubledQuotes),
        ...read(SPACED_PAIR, withoutBackslashes),
        ...read(COMMA_PAIR, String),
      ]
    : [];
  const password = MYSQL_PASSWORD.exec(line)?.[1];
  return password ? [...parts, ['password', password]] : parts;
}

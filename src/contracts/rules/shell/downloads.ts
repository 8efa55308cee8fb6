import { Options } from './options.js';

export const CURL_DATA = '-d --data --data-raw --data-binary --data-ascii --data-urlencode --json';
export const CURL_UPLOAD = '-F --form --form-string -T --upload-file';
export const CURL_VALUE_FLAGS =
  `${CURL_DATA} ${CURL_UPLOAD} -X --request -o --output --output-dir -D --dump-header -c --cookie-jar -H --header ` +
  '-A --user-agent -b --cookie -e -u --user -U -w --write-out -m -x -K -E -r -C -y -Y -z -Q -P -t';
export const WGET_VALUE_FLAGS =
  '-O --output-document -P --directory-prefix -o --output-file -a -e -i -t -T -U --header --method --post-data --post-file';

/** The paths to which curl or wget saves. If the server chooses the file's name, the path is its folder. */
export function downloadsOf(program: string, args: string[]): string[] {
  if (program === 'curl') {
    const options = new Options(args, CURL_VALUE_FLAGS);
    const saved = [...options.values('-o --output'), ...(options.has('-O --remote-name') ? ['.'] : [])];
    return saved.map((path) => options.value('--output-dir') ?? path);
  }
  if (program !== 'wget') return [];
  const options = new Options(args, WGET_VALUE_FLAGS);
  const saved = options.value('-O --output-document') ?? options.value('-P --directory-prefix') ?? '.';
  return options.has('--spider') ? [] : [saved];
}

import { deletesRemoteRefs, readGit } from './git.js';
import { type Matcher, withVerb } from './matchers.js';
import { deletesOnPlatform } from './platforms.js';
import { CURL_DATA, CURL_UPLOAD, CURL_VALUE_FLAGS, WGET_VALUE_FLAGS } from './shell/downloads.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';

const isRead = (method: string): boolean => among('GET HEAD OPTIONS', method.toUpperCase());

const curl: Matcher = (options) => {
  const methods = options.values('-X --request');
  if (!methods.every(isRead)) return true;
  // A search may send a body with -X GET, but after --next that method is no longer in force.
  if (methods.length > 0 && !options.has('--next -:')) return false;
  return options.has(CURL_UPLOAD) || (options.has(CURL_DATA) && !options.has('-G --get'));
};

const wget: Matcher = (options) =>
  options.has('--post-data --post-file') || !isRead(options.value('--method') ?? 'GET');

const httpie = (options: Options, { input }: ShellCommand): boolean => {
  const [first = '', ...items] = options.operands;
  if (options.has('--offline')) return false;
  if (items.length > 0 && /^([A-Z]+|get|head|options|post|put|patch|delete)$/.test(first)) return !isRead(first);
  // Data makes it a POST. `name==value` is a query, and `Name:value` a header.
  return options.has('--raw') || input !== undefined || items.some((item) => /^[^:=@]*(=(?!=)|:=|@)/.test(item));
};

/** Judges `gh api`, which sends a POST once it is given a field. */
const forgeApi = (args: string[]): boolean => {
  const data = '-f -F --field --raw-field --input';
  const options = new Options(args, `${data} -X --method -H --header -q --jq -t --template -p --hostname --cache`);
  if (options.operands[1] !== 'graphql')
    return !isRead(options.value('-X --method') ?? (options.has(data) ? 'POST' : 'GET'));
  const query = options.values(data).find((field) => field.startsWith('query=')) ?? '';
  return !/^query=\s*(query\b|\{|fragment\b)/.test(query) || /\}\s*mutation\b/.test(query);
};

const FORGE_READS =
  'list ls view status diff checks checkout co clone download watch get check verify trace set-default';
const FORGE_LOCAL = 'auth config alias completion extension help version search status browse';
const forge: Matcher = ({ args, operands: [group, verb, third] }) => {
  if (group === 'api') return forgeApi(args);
  if (verb === undefined || among(FORGE_LOCAL, group)) return false;
  return !among(FORGE_READS, among('deploy-key autolink', verb) ? third : verb) && !verb.endsWith('-list');
};

const AWS_READS =
  /^(batch-)?(get|list|describe|head|query|scan|search|lookup|filter|validate|ls|tail|wait|help|login|presign|update-kubeconfig)\b/;
const aws: Matcher = ({ args, operands: [service, verb, ...paths] }) => {
  if (verb === undefined || service === 'configure' || args.includes('--dryrun')) return false;
  if (service === 's3' && among('cp sync', verb)) return paths[1]?.startsWith('s3://') ?? false;
  return !AWS_READS.test(verb);
};

const CLOUD_WRITES = 'create delete update deploy patch start stop restart reset resize import upload rm submit';
const cloud: Matcher = ({ args, operands }) => {
  if (args[0] === 'rest') return !isRead(new Options(args, '-m --method').value('-m --method') ?? 'GET');
  const verb = operands.slice(0, 6).find((word) => among(CLOUD_WRITES, word) || among('list show describe', word));
  return !among('config components', args[0]) && among(CLOUD_WRITES, verb);
};

const CLUSTER_VALUE_FLAGS = '-n --namespace --context --kube-context --kubeconfig';
const kubectl: Matcher = (options) => {
  const { args } = options;
  if (args.includes('rollout')) return !args.includes('status') && !args.includes('history');
  return withVerb('apply create delete patch replace edit scale set label annotate drain cordon taint run expose')(
    options,
  );
};

export const API_CLIENTS = byName<[(options: Options, command: ShellCommand) => boolean, valueFlags?: string]>({
  'curl curlie': [curl, CURL_VALUE_FLAGS],
  'wget wget2': [wget, WGET_VALUE_FLAGS],
  'http https xh xhs': [httpie, '-a -A -o -p --auth --auth-type --output --print --session --timeout --raw'],
  'gh glab': [forge, '-R --repo'],
  hub: [({ args }) => (args[0] === 'api' ? forgeApi(args) : among('pull-request create fork delete', args[0]))],
  aws: [aws, '--profile --region --output --query --endpoint-url --exclude --include'],
  'gcloud az doctl': [cloud],
  'kubectl oc': [kubectl, CLUSTER_VALUE_FLAGS],
  helm: [withVerb('install upgrade uninstall delete rollback push'), CLUSTER_VALUE_FLAGS],
  'terraform tofu pulumi': [withVerb('apply destroy up')],
  'npm pnpm yarn bun cargo poetry uv': [withVerb('publish unpublish deprecate yank')],
  'twine gem docker podman': [withVerb('upload push yank image/push compose/push')],
  'vercel netlify fly flyctl wrangler firebase': [withVerb('deploy publish')],
});

/** Returns the reason if a command writes to a remote API. */
export function writesToApi(command: ShellCommand): string | undefined {
  const { program, args } = command;
  const git = readGit(command);
  if (git) return deletesRemoteRefs(git) ? 'git push deletes branches or tags on a remote' : undefined;
  if (deletesOnPlatform(command)) return `${program} deletes a remote resource`;
  const [matches, valueFlags] = API_CLIENTS.get(program) ?? [];
  const isDryRun = args.some((arg) => /^--(help|dry-run(=(client|server|true))?)$/.test(arg));
  if (isDryRun || !matches?.(new Options(args, valueFlags), command)) return undefined;
  return `${program} sends a request that is not known to be a read`;
}

import { CURL_DATA, CURL_UPLOAD, CURL_VALUED, WGET_VALUED } from './shell/downloads.js';
import { among, byName, Options } from './shell/options.js';
import type { ShellCommand } from './shell/reader.js';

type Test = (args: string[], command: ShellCommand) => boolean;

const isRead = (method: string): boolean => among('GET HEAD OPTIONS', method.toUpperCase());

const curl: Test = (args) => {
  const options = new Options(args, CURL_VALUED);
  const methods = options.values('-X --request');
  if (!methods.every(isRead)) return true;
  // A search may send a body with -X GET, but after --next that method is no longer in force.
  if (methods.length > 0 && !options.has('--next -:')) return false;
  return options.has(CURL_UPLOAD) || (options.has(CURL_DATA) && !options.has('-G --get'));
};

const wget: Test = (args) => {
  const options = new Options(args, WGET_VALUED);
  return options.has('--post-data --post-file') || !isRead(options.value('--method') ?? 'GET');
};

const httpie: Test = (args, { input }) => {
  const options = new Options(args, '-a -A -o -p --auth --auth-type --output --print --session --timeout --raw');
  const [first = '', ...items] = options.operands;
  if (options.has('--offline')) return false;
  if (items.length > 0 && /^([A-Z]+|get|head|options|post|put|patch|delete)$/.test(first)) return !isRead(first);
  // Data makes it a POST. `name==value` is a query, and `Name:value` a header.
  return options.has('--raw') || input !== undefined || items.some((item) => /^[^:=@]*(=(?!=)|:=|@)/.test(item));
};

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
const forge: Test = (args) => {
  const [group, verb, third] = new Options(args, '-R --repo').operands;
  if (group === 'api') return forgeApi(args);
  if (verb === undefined || among(FORGE_LOCAL, group)) return false;
  return !among(FORGE_READS, among('deploy-key autolink', verb) ? third : verb) && !verb.endsWith('-list');
};

const aws: Test = (args) => {
  const { operands } = new Options(args, '--profile --region --output --query --endpoint-url --exclude --include');
  const [service, verb, ...paths] = operands;
  if (verb === undefined || service === 'configure' || args.includes('--dryrun')) return false;
  if (service === 's3' && among('cp sync', verb)) return paths[1]?.startsWith('s3://') ?? false;
  return !/^(batch-)?(get|list|describe|head|query|scan|search|lookup|filter|validate|ls|tail|wait|help|login|presign|update-kubeconfig)\b/.test(
    verb,
  );
};

const verbs =
  (names: string, valued = '', within = 1): Test =>
  (args) =>
    new Options(args, valued).operands.slice(0, within).some((operand) => among(names, operand));

const CLOUD_WRITES = 'create delete update deploy patch start stop restart reset resize import upload rm submit';
const CLUSTER = '-n --namespace --context --kube-context --kubeconfig';

const CLIENTS = byName<Test>({
  'curl curlie': curl,
  'wget wget2': wget,
  'http https xh xhs': httpie,
  'gh glab': forge,
  hub: (args) => (args[0] === 'api' ? forgeApi(args) : among('pull-request create fork delete', args[0])),
  aws,
  'gcloud az doctl': (args, command) =>
    args[0] === 'rest'
      ? !isRead(new Options(args, '-m --method').value('-m --method') ?? 'GET')
      : args[0] !== 'config' && args[0] !== 'components' && verbs(CLOUD_WRITES, '', 4)(args, command),
  'kubectl oc': (args, command) =>
    args.includes('rollout')
      ? !args.includes('status') && !args.includes('history')
      : verbs('apply create delete patch replace edit scale set label annotate drain cordon taint run expose', CLUSTER)(
          args,
          command,
        ),
  helm: verbs('install upgrade uninstall delete rollback push', CLUSTER),
  'terraform tofu pulumi': verbs('apply destroy up'),
  'npm pnpm yarn bun cargo poetry uv': verbs('publish unpublish deprecate yank'),
  'twine gem docker podman': verbs('upload push yank'),
  'vercel netlify fly flyctl wrangler firebase': verbs('deploy publish'),
});

/** How a command writes to a remote API, if it does. */
export function writesToApi(command: ShellCommand): string | undefined {
  const { program, args } = command;
  const rehearses = args.some((arg) => /^--(help|dry-run(=(client|server|true))?)$/.test(arg));
  if (rehearses || !CLIENTS.get(program)?.(args, command)) return undefined;
  return `${program} sends a request that is not known to be a read`;
}

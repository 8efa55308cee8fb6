import { anyOf, type Matcher, withFlag, withVerb } from './matchers.js';
import { among, byName, Options } from './shell/options.js';
import { takesOnlyData } from './shell/programs.js';
import type { ShellCommand } from './shell/reader.js';

/** Their verbs can be joined to a noun, as in `delete-bucket`. */
const COMPOUND_VERB_CLIENTS = 'aws gcloud az oci gh glab linode-cli ibmcloud';
/** The command lines of forges, clouds and hosting platforms, where any deleting verb is meant for a remote resource. */
export const PLATFORMS = `${COMPOUND_VERB_CLIENTS} hub tea gsutil bq azd azcopy doctl hcloud scw vultr-cli civo openstack s3cmd s5cmd mc
  rclone kubectl oc helm helmfile eksctl kops argocd flux nomad consul vault etcdctl terraform tofu terragrunt pulumi cdk cdktf sam
  serverless sls sst amplify eb heroku fly flyctl vercel netlify wrangler firebase railway render supabase neonctl pscale turso
  atlas cf dokku databricks`;

const DELETING_VERBS = 'delete del destroy terminate purge remove rm rb drop wipe erase teardown deregister deletefile';
/** After one of these, the words are names, or the change is only to the tool's own settings. */
const OTHER_VERBS = `get list ls describe view show search status help create edit comment checkout can-i explain plan config
  configure alias auth extension plugin plugins components`;
const RESOURCES = `repo repository project org organization cluster bucket database db app application site instance server vm
  volume snapshot backup stack deployment namespace environment workspace queue topic index zone`;
const SKIPS_CONFIRMATION = '-y --yes --force --confirm --auto-approve --no-prompt --no-confirm';
const VALUE_FLAGS = '-n --namespace --context --profile --project --region -R --repo -a --app';
const MAX_WORDS = 8;

const sendsDelete: Matcher = ({ args }) =>
  among('api rest', args[0]) && /^delete$/i.test(new Options(args, '-X -m --method').value('-X -m --method') ?? '');

/** The deletes that have no deleting verb. */
const OTHER_DELETES = byName<Matcher>({
  'gh glab hub az': sendsDelete,
  'aws s3cmd s5cmd': withFlag('--delete --delete-removed'),
  gcloud: withFlag('--delete-unmatched-destination-objects'),
  gsutil: (options) => options.operands.includes('rsync') && options.has('-d'),
  rclone: withVerb('sync'),
  heroku: withVerb('pg:reset'),
  helm: withVerb('uninstall un'),
  'terraform tofu terragrunt': ({ args }) => args.includes('apply') && args.some((arg) => /^--?destroy$/.test(arg)),
  pulumi: withVerb('down dn'),
  'kubectl oc': anyOf(withFlag('--prune'), (options) => options.operands[0] === 'replace' && options.has('--force')),
});

/** The words that name a command's group and verb. `apps:destroy` is two words. */
function leadingWords({ operands }: Options): string[] {
  const words = operands.slice(0, MAX_WORDS).flatMap((operand) => operand.split(':', 4));
  const end = words.findIndex((word) => among(OTHER_VERBS, word));
  return words.slice(0, end < 0 ? undefined : end);
}

const isDryRun = ({ args }: ShellCommand): boolean =>
  args.some((arg) => /^--(help|dry-?run(=(client|server|true))?)$/.test(arg));

/** Whether the command line of a forge, a cloud or a platform deletes something there. */
export function deletesOnPlatform(command: ShellCommand): boolean {
  const { program, ownArgs } = command;
  if (!among(PLATFORMS, program) || isDryRun(command)) return false;
  const options = new Options(ownArgs, VALUE_FLAGS);
  if (OTHER_DELETES.get(program)?.(options)) return true;
  const words = leadingWords(options);
  // Helm's repositories are a local list, and the words after `gh api` are a path and its fields.
  if ((program === 'helm' && words[0] === 'repo') || words[0] === 'api') return false;
  const deletes = (word: string): boolean => among(DELETING_VERBS, word);
  if (!among(COMPOUND_VERB_CLIENTS, program)) return words.some(deletes);
  // For these, the verb is the word after the group, and names follow it.
  const verbs = among('aws gh glab', program) ? words.slice(0, options.verbIndexes().length + 1) : words;
  // `remove-tags` and `remove-iam-policy-binding` only edit a resource.
  return verbs.some((verb) => deletes(verb) || /^(batch-)?(delete|terminate|purge|deregister)-|-delete$/.test(verb));
}

/** Whether any other program is told to delete a resource such as a cluster, or to delete without asking. */
function deletesResource(command: ShellCommand): boolean {
  if (among(PLATFORMS, command.program) || takesOnlyData(command.program) || isDryRun(command)) return false;
  const options = new Options(command.ownArgs);
  if (command.ownArgs.includes('--')) return false;
  const words = leadingWords(options);
  const at = words.findIndex((word) => among('delete destroy terminate teardown', word));
  if (at < 0 || words[0] === 'test') return false;
  const isResource = (word = ''): boolean => among(RESOURCES, word.replace(/s$/, '').replace(/ie$/, 'y'));
  return isResource(words[at - 1]) || isResource(words[at + 1]) || options.has(SKIPS_CONFIRMATION);
}

/** Returns the reason if a command deletes a repository, a bucket, a cluster or the like. */
export function deletesRemoteResource(command: ShellCommand): string | undefined {
  const unpublishes = among('npm pnpm yarn', command.program) && command.args.includes('unpublish');
  const deletes = deletesOnPlatform(command) || deletesResource(command) || (unpublishes && !isDryRun(command));
  return deletes ? `${command.program} deletes a resource that a checkpoint cannot bring back` : undefined;
}

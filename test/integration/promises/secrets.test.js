import { createHash } from 'node:crypto';
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import Sqlite from 'better-sqlite3';
import t from 'tap';
import { agentFiles, docker } from '#src/demo/images.js';
import { eventually } from '../../support/eventually.js';
import { fixture } from '../../support/fixtures.js';
import { Harness } from '../../support/harness.js';
import { image } from '../../support/images.js';
import { contentsOf } from '../../support/leaks.js';

const shared = join(process.env.RIG, `operator-${process.pid}`);
mkdirSync(shared, { mode: 0o755 });
writeFileSync(join(shared, 'ca.pem'), 'the private CA');
const h = await Harness.start(
  t,
  {
    environment: [{ name: 'OPERATOR_TOKEN' }, { name: 'REGION', value: 'east' }],
    volumes: [`${shared}:/etc/corp:ro`],
    idle_on_complete: '90s',
    keep_failed: '1h',
    log_limit: '64KiB',
    log_level: 'debug',
  },
  { OPERATOR_TOKEN: 'operator-secret-value', DEBUG: '*' },
);
const sha = (text) => createHash('sha256').update(text).digest('hex');

await t.test("no secret is in the data folder, the API, the server's log or the engine's records", async (t) => {
  const { env, base_args, task } = fixture('raw');
  const pem = 'first-line-of-a-key\nsecond-line-of-a-key';
  const secrets = [
    env.WARP_API_KEY,
    env.WARP_WORKLOAD_TOKEN,
    env.GITHUB_ACCESS_TOKEN,
    'example-mcp-secret',
    'operator-secret-value',
    ...pem.split('\n'),
  ];
  const script = [
    'env; echo "$@" >&2',
    'echo "$PEM" | head -n 1; sleep 0.2; echo "$PEM" | tail -n 1',
    // The engine cuts a line at 16 KiB, here in the middle of the token.
    'printf "%16378s%s\\n" "" "$GITHUB_ACCESS_TOKEN"',
    'echo printed; idle',
  ].join('\n');
  const payload = h.payload({
    script,
    env: { ...env, WARP_SERVER_ROOT_URL: h.warp.url, PEM: pem },
    extra: { base_args, task },
  });
  const id = (payload.run_id = payload.env.TASK_ID);
  await h.send(payload);
  await eventually('the agent has printed', async () => (await h.logs(id)).includes('printed\n'));

  const found = async () => {
    const api = await Promise.all(
      ['', '/logs', '/events', '/prompt'].map((path) => h.request('GET', `/v1/runs/${id}${path}`)),
    );
    const places = {
      folder: contentsOf(h.settings.data_dir),
      api: api.map(({ text }) => text).join(),
      server: h.lines.join(),
      engine:
        (await docker(
          'inspect',
          ...(await h.objects('container', '-reporter-')),
          ...(await h.objects('container', '-agent-')),
        )) + (await docker('events', '--since', '1', '--until', '0s')),
    };
    return Object.entries(places).flatMap(([place, text]) =>
      secrets.filter((secret) => text.includes(secret)).map((secret) => `${secret} in ${place}`),
    );
  };
  t.strictSame(await found(), [], 'while it runs');
  const log = await h.logs(id);
  for (const line of [
    'WARP_API_KEY=***',
    'GIT_TERMINAL_PROMPT=0',
    `TASK_ID=${id}`,
    `WARP_SERVER_ROOT_URL=${h.warp.url}`,
    'REGION=east',
    `${' '.repeat(16_378)}***`,
  ]) {
    t.ok(log.split('\n').includes(line), line.trim());
  }
  t.match(log, '--harness claude --idle-on-complete 90s\n');

  await h.cancel(id);
  await h.finished(id);
  await eventually('the sandbox is removed', async () => !(await h.show(id)).sandbox);
  t.strictSame(await found(), [], 'and afterwards');
  const db = new Sqlite(join(h.settings.data_dir, 'runtime.db'), { readonly: true });
  const sealed = 'SELECT sealed FROM secrets UNION ALL SELECT checkpoint FROM logs';
  t.strictSame(db.prepare(sealed).pluck().all().filter(Boolean), [], 'when nothing sealed is kept');
  db.close();
});

await t.test("arguments and variables arrive byte for byte, under the image's ENTRYPOINT", async (t) => {
  const value = `it's "$(touch /tmp/x)" \`a\` \\n\r\n\t€ \x01 ${'long '.repeat(20_000)}\n\n`;
  const files = { wrap: '#!/bin/sh\necho "wrapped $1"\nexec "$@"\n' };
  const wrapping = await image('wrapping', {
    files,
    changes: ['ENTRYPOINT ["/wrap"]', 'CMD ["ignored"]', 'ENV FROM_IMAGE=kept'],
  });
  const script =
    'printf %s "$AWKWARD" | sha256sum; shift 4; printf "%s\\0" "$@" | sha256sum; echo "$FROM_IMAGE ${EMPTY-unset}."';
  const payload = h.payload({ image: wrapping, script, env: { AWKWARD: value, EMPTY: '', 'not.a-name': 'x' } });
  payload.base_args = [...payload.base_args.slice(0, 4), '', value, '*'];
  const id = await h.send(payload);
  t.equal((await h.finished(id)).outcome, 'completed');
  t.equal(
    await h.logs(id),
    `wrapped /agent/entrypoint.sh\n${sha(value)}  -\n${sha(`\0${value}\0*\0--idle-on-complete\x0090s\0`)}  -\nkept .\n`,
  );
  t.strictSame(
    (await h.events(id)).find(({ type }) => type === 'variables_left_out').detail,
    { names: ['not.a-name'] },
    'busybox has no env -S',
  );
});

await t.test(
  "the reporter gets the operator's variables and volumes, a fresh HOME, and few of the run's",
  async (t) => {
    const cli = 'opt/warpdotdev/oz-stable/oz';
    const tell = `[ "$1" = agent ] || WARP_WORKLOAD_TOKEN="$REGION|$(cat /etc/corp/ca.pem)|$GITHUB_ACCESS_TOKEN|$(ls "$HOME" && touch "$HOME/used")"`;
    const files = { ...agentFiles(), [cli]: agentFiles()[cli].toString().replace('\n', `\n${tell}\n`) };
    const agentImage = await image('telling', { files, changes: ['USER agent'] });
    for (let times = 0; times < 2; times++) {
      const { run_id } = await h.run({ agentImage, env: { GITHUB_ACCESS_TOKEN: 'forge-token' } });
      t.equal(h.warp.received('report-shutdown', run_id)[0].workloadToken, 'east|the private CA||');
    }
  },
);

await t.test("a long log keeps its head and tail, and a failed run's sandbox can be kept for a while", async (t) => {
  const run = await h.run({ script: 'seq 100000; exit 1' });
  t.match(run.log, /^1\n2\n.*\n\[oz-runtime: \d+ bytes of output were dropped.*\n99999\n100000\n$/s);
  t.equal(run.log_bytes, 588_895);
  t.equal(await docker('inspect', '-f', '{{.State.Status}}', run.sandbox), 'exited');

  Object.assign(h.settings, { keep_failed: '0', retention: '100ms', sweep_interval: '100ms' });
  await h.restart('SIGTERM');
  await eventually('retention has removed every run', async () => (await h.get('/v1/runs')).runs.length === 0);
  t.strictSame(await h.objects('container', '-agent-'), []);
});

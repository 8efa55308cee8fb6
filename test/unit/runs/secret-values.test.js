import t from 'tap';
import { Masker } from '#src/runs/secrets/masker.js';
import { secretValues } from '#src/runs/secrets/secret-values.js';
import { fixture } from '../../support/fixtures.js';
import { offlineApp } from '../../support/offline-app.js';

const mask = (name, value, text = value) => new Masker(secretValues({ args: [], env: [[name, value]] }, [])).mask(text);

await t.test('a setting is readable only if its name and its value are both ordinary', async (t) => {
  const ordinary = `AUTH_TYPE=basic AUTH_METHOD=client_credentials TOKEN_TYPE=Bearer AUTH_PROVIDER=github PROXY_AUTH=ntlm
    MAX_THINKING_TOKENS=8000 CLAUDE_CODE_MAX_OUTPUT_TOKENS=32000 maxTokens=4096 TOKEN_TTL=3600s PASSWORD_MIN_LENGTH=1024
    AUTH_PORT=8443 AWS_REGION=us-east-1 ANTHROPIC_MODEL=claude-sonnet-4-5 PGSSLMODE=verify-full TOKENIZER=bert
    PASSWORD_FILE=/run/secrets/db GIT_AUTHOR_NAME=release-bot AUTHOR=jane`;
  for (const [name, value] of ordinary.split(/\s+/).map((pair) => pair.split('=')))
    t.equal(mask(name, value), value, name);

  const secret = `PASSWORD=basic PIN=8000 API_TOKEN=8000 API_TOKENS=12345678 MAX_PASSWORD=1234 AUTH=hunter2 AUTHORIZATION=abcd
    AUTH_TYPE=ghp_x7Kq9ZpL2mWv AUTH_MODE=3f9a1c7e5b2d4f60 MAX_TOKENS=sk-a8Fk20xQ PASSWORD_BACKEND=swordfish
    API_KEY_MODEL=abcdefgh POSTGRES_PASSWORD=postgres KEY_FILE=/9j4AAQSk/ZJRgAB WEBHOOK_PATH=/hooks/abcdef UNNAMED=swordfish`;
  for (const [name, value] of secret.split(/\s+/).map((pair) => pair.split('=')))
    t.equal(mask(name, value), '***', name);

  t.equal(mask('DOTENV', 'AUTH_TYPE=basic\nAUTH_KEY=abcd', 'AUTH_TYPE=basic abcd'), 'AUTH_TYPE=basic ***');
  t.equal(mask('DB', 'mongodb://app:hunter2@db/x?authSource=admin', 'admin hunter2'), 'admin ***');
  t.equal(mask('FLAGS', '--no-auth --name=test', 'test'), 'test');
});

await t.test("a connection string's password is masked alone, and its other parts are not", async (t) => {
  for (const [value, password] of [
    ['Server=database;User Id=application;Password=hunter2;', 'hunter2'],
    ['Server=database; Password = open sesame; Authentication=SqlPassword', 'open sesame'],
    ['Server=database;Password="a;b""c";User Id=application', 'a;b"c'],
    ['Driver={ODBC Driver 18};Server=database;PWD={a;b}}c}', 'a;b}c'],
    ['AccountName=application;AccountKey=a2V5a2V5+/==;EndpointSuffix=database', 'a2V5a2V5+/=='],
    ['jdbc:sqlserver://database:1433;user=application;password=hunter2', 'hunter2'],
    ['host=database password=hun;ter2 user=application', 'hun;ter2'],
    [String.raw`host=database password = 'it\'s open' user=application`, "it's open"],
    ['database:6380,password=hunter2,ssl=true', 'hunter2'],
    ['application:hun@ter2@tcp(database:3306)/shop', 'hun@ter2'],
  ]) {
    const readable = 'database application open SqlPassword';
    t.equal(mask('CONNECTION', value, `${password} ${readable}`), `*** ${readable}`, value);
  }
});

await t.test("the operator's word on a variable overrides the rules", async (t) => {
  const environment = [
    { name: 'PGUSER', value: 'postgres', secret: false },
    { name: 'DOOR', value: 'x7z', secret: true },
    { name: 'USER', value: 'someone', secret: true },
    { name: 'UNSAID', value: 'swordfish' },
    { name: 'COPY', value: 'also-a-token', secret: false },
  ];
  const { db, dispatch, foundation, runs } = await offlineApp(t, { environment });
  const { executions, secretStore } = runs;
  const title = 'postgres x7z someone swordfish also-a-token';
  const raw = fixture('raw');
  await dispatch({ ...raw, env: { TOKEN: 'also-a-token' }, task: { ...raw.task, title } });
  const execution = executions.find(raw.run_id);
  t.equal(execution.title, 'postgres *** *** *** ***');

  const secrets = secretStore.find(execution.key);
  secretStore.recordLaunch(execution, secrets);
  t.equal(secretStore.masker(execution).mask(title), execution.title, 'and after the launch');
  t.equal(secretStore.masker(execution), secretStore.masker(execution), 'a masker in use is shared');
  t.equal(secretStore.environment(execution, secrets).get('PGUSER'), 'postgres');

  const operator = [
    ['PGUSER', 'postgres'],
    ['REMOVED', 'old-secret'],
  ];
  const sealed = foundation.cipher.encrypt(`${JSON.stringify({ ...secrets, operator })}\nA prompt`);
  db.sql('UPDATE secrets SET sealed = ? WHERE key = ?').run(sealed, execution.key);
  t.equal(secretStore.masker(execution).mask('postgres old-secret'), '*** ***', 'what version 0.1 sealed stays masked');
});

await t.test(
  'among thousands of values, a named secret still gets every spelling, and the rest the common ones',
  async (t) => {
    const lines = Array.from({ length: 3000 }, (_, index) => `line+of/a=bundle${index}`);
    const masker = new Masker(
      secretValues(
        {
          args: [],
          env: [
            ['BUNDLE', lines.join('\n')],
            ['DB_PASSWORD', 'open!sesame'],
          ],
        },
        [],
      ),
    );
    t.equal(masker.mask(`open%21sesame ${lines[2999]} ${encodeURIComponent(lines[2999])}`), '*** *** ***');
  },
);

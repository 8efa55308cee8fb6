import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import * as fc from 'fast-check';
import t from 'tap';
import { launchScript, shellCommand } from '#src/runs/sandboxes/script.js';

const folder = t.testdir();
mkdirSync(join(folder, 'bin'));
for (const applet of ['sh', 'env', 'head']) symlinkSync(process.env.BUSYBOX, join(folder, 'bin', applet));
const SHELLS = { dash: '/bin/dash', bash: '/bin/bash', busybox: join(folder, 'bin/sh') };
const WAIT = shellCommand('wait.sh')[2];
const CLAIM = shellCommand('claim.sh')[2];
const claimFile = join(folder, '.claim');
const options = (env) => ({
  env: { __oz_tmp: folder, PATH: '/usr/bin:/bin', ...env },
  argv0: 'sh',
  maxBuffer: 2 ** 24,
});

function feed(shell, input, env) {
  rmSync(claimFile, { force: true });
  const { status, stdout, stderr } = spawnSync(SHELLS[shell], ['-c', WAIT], { ...options(env), input });
  const [mark, ...rest] = stdout.toString().split('\n');
  return { status, mark, output: rest.join('\n'), stderr: stderr.toString() };
}

const awkward = [
  "'",
  '"',
  '\\',
  '\n',
  '\r',
  '$',
  '`',
  '$(x)',
  '${x}',
  '$&',
  '!',
  '*',
  '~',
  '#',
  ' ',
  '\t',
  ';',
  '}',
  '-',
  '\x01',
  '\x7f',
  '\x81',
  '€',
  '😀',
];
const anyText = fc
  .string({ unit: fc.oneof(fc.constantFrom(...awkward), fc.string({ unit: 'binary', minLength: 1, maxLength: 1 })) })
  .map((value) => value.replaceAll('\0', ''));
const plainName = fc.stringMatching(/^V[A-Z_0-9]{0,8}$/);
const oddName = fc.oneof(
  fc.constantFrom(
    'UID',
    'IFS',
    'OPTIND',
    'PWD',
    'SHLVL',
    '_',
    'SHELLOPTS',
    'PPID',
    'RANDOM',
    '__oz_nl',
    '__oz_0',
    '__proto__',
    '-u',
    '1a',
  ),
  anyText.map((name) => `a.${name.replaceAll('=', '')}`),
);
const printedEnv = (output) => new Map(output.split('\0').map((entry) => entry.split(/=(.*)/s, 2)));

for (const shell of Object.keys(SHELLS)) {
  await t.test(shell, async (t) => {
    const holds = (name, ...property) =>
      t.resolves(fc.assert(fc.property(...property), { seed: 2027, numRuns: 60 }), name);

    await holds('arguments arrive byte for byte', fc.array(anyText, { minLength: 1 }), (args) => {
      const { output } = feed(shell, launchScript('tag', new Map(), ['/usr/bin/printf', '%s\\0', ...args]).text);
      return output === args.map((arg) => `${arg}\0`).join('');
    });

    // Debian's busybox prefers its own env, which has no -S, to the one on PATH.
    const names = shell === 'busybox' ? plainName : fc.oneof(plainName, oddName);
    await holds('variables arrive byte for byte', fc.array(fc.tuple(names, anyText)), (entries) => {
      const env = new Map(entries);
      const printed = printedEnv(feed(shell, launchScript('tag', env, ['/usr/bin/env', '-0']).text).output);
      const strays = [...printed.keys()].filter((name) => /^__oz_(?!tmp)/.test(name) && !env.has(name));
      return strays.length === 0 && [...env].every(([name, value]) => printed.get(name) === value);
    });

    const whole = Buffer.from(
      launchScript(
        'tag',
        new Map([
          ['KEY', "se'cret\nvalue"],
          ['a.b', 'c'],
        ]),
        ['/bin/echo', 'ran'],
      ).text,
    );
    await holds('a script that is cut short runs nothing and prints nothing', fc.nat(whole.length - 2), (length) => {
      const { status, mark, stderr } = feed(shell, whole.subarray(0, length));
      return status === 213 && mark === '' && stderr === '';
    });

    const large = new Map(Array.from({ length: 8 }, (_, index) => [`V${index}`, "it's\n".repeat(26_000)]));
    t.equal(
      printedEnv(feed(shell, launchScript('tag', large, ['/usr/bin/env', '-0']).text).output).get('V7'),
      large.get('V7'),
      'a megabyte arrives',
    );

    const partial = feed(
      shell,
      launchScript(
        'tag',
        new Map([
          ['a.b', '1'],
          ['FINE', '2'],
        ]),
        ['/usr/bin/env', '-0'],
      ).text,
      { PATH: join(folder, 'bin') },
    );
    t.equal(
      partial.mark,
      'oz-runtime launched tag partial',
      'without env -S, odd names are left out and the mark says so',
    );
    t.strictSame([printedEnv(partial.output).get('FINE'), printedEnv(partial.output).has('a.b')], ['2', false]);

    t.equal(
      feed(shell, launchScript('tag', new Map(), ['/bin/echo', 'ran']).text, { PATH: '/nowhere' }).output,
      'ran\n',
      'head is not needed',
    );

    await t.test('the exit code shows a SIGTERM, which the agent is sent once', async (t) => {
      const after = async (signal, agent) => {
        rmSync(claimFile, { force: true });
        const sandbox = spawn(SHELLS[shell], ['-c', WAIT], options());
        const script = `${agent}; sleep 0.1; echo ready >&2; for _ in $(seq 20); do sleep 0.02; done`;
        sandbox.stdin.end(launchScript('tag', new Map(), ['/bin/sh', '-c', script]).text);
        await once(sandbox.stderr, 'data');
        sandbox.kill(signal);
        const [output, [status]] = await Promise.all([text(sandbox.stdout), once(sandbox, 'exit')]);
        return [status, output.split('\n').slice(1).join('')];
      };
      t.strictSame(await after('SIGTERM', 'trap "echo term" TERM'), [215, 'term']);
      t.strictSame(await after('SIGTERM', 'trap "exit 7" TERM'), [7, '']);
      t.strictSame(await after('SIGTERM', ':'), [143, '']);
      t.strictSame(await after('SIGUSR1', 'trap "echo usr1" USR1'), [0, 'usr1']);
    });

    // Debian's busybox prefers its own env, which cannot reset signals, to the one on PATH.
    if (shell !== 'busybox') {
      const { output } = feed(shell, launchScript('tag', new Map(), ['grep', 'SigIgn', '/proc/self/status']).text);
      t.match(output, /\t0+\n/, 'the agent starts with no signal ignored');
    }

    await t.test('a claim and a feed that race have one winner', async (t) => {
      for (let round = 0; round < 10; round++) {
        rmSync(claimFile, { force: true });
        const sandbox = spawn(SHELLS[shell], ['-c', WAIT], options());
        const claim = () => text(spawn(SHELLS[shell], ['-c', CLAIM], options()).stdout);
        const early = round % 2 ? await claim() : undefined;
        sandbox.stdin.end(launchScript('tag', new Map(), ['/bin/echo', 'ran']).text);
        const [output, [status]] = await Promise.all([text(sandbox.stdout), once(sandbox, 'exit'), early ?? claim()]);
        const holder = readFileSync(claimFile, 'utf8');
        t.strictSame([status, output], holder === 'void\n' ? [213, ''] : [0, 'oz-runtime launched tag\nran\n']);
      }
    });
  });
}

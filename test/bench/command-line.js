import { execFileSync, spawnSync } from 'node:child_process';
import { MAIN } from '#src/demo/server-process.js';
import { Harness, TOKEN } from '../support/harness.js';
import { payloadFor, SIZES } from './inputs.js';
import { interleave, median, quiet, timed } from './measure.js';

const PYTHON = `
import json, os, sys, urllib.request
body = json.dumps(json.load(sys.stdin)).encode()
headers = {"Content-Type": "application/json", "Authorization": os.environ["OZ_DISPATCH_AUTH_HEADER"]}
urllib.request.urlopen(urllib.request.Request(os.environ["OZ_DISPATCH_URL"], body, headers), timeout=30).read()
`;

export async function commandLine(record) {
  const h = await Harness.start(undefined);
  await h.request('PUT', '/v1/drain');
  // The interpreter itself, since a version manager's shim would be counted against it.
  const python = execFileSync('python3', ['-c', 'import sys; print(sys.executable)'], { encoding: 'utf8' }).trim();
  const env = { OZ_DISPATCH_URL: `${h.url}/oz/dispatch`, OZ_DISPATCH_AUTH_HEADER: `Bearer ${TOKEN}` };
  for (const [name, size] of Object.entries(SIZES)) {
    const running =
      (program, ...args) =>
      () => {
        const input = args[0] === '-e' ? '' : payloadFor(h.warp, size, { image: 'ubuntu', sidecars: [] }).body;
        return timed(() => {
          const { status, stderr } = spawnSync(program, args, { env, input });
          if (status !== 0) throw new Error(`${program} failed: ${stderr}`);
        });
      };
    await quiet();
    const results = await interleave(
      {
        ours: running(process.execPath, MAIN, 'dispatch'),
        python: running(python, '-c', PYTHON),
        node: running(process.execPath, '-e', '0'),
      },
      31,
    );
    const row = {
      what: `\`oz-runtime dispatch\`, the whole process, ${name}`,
      unit: ' ms',
      ours: median(results.ours),
    };
    record({ ...row, against: 'Python with urllib', theirs: median(results.python), must: 1 });
    if (name === 'small') record({ ...row, against: '`node -e 0`', theirs: median(results.node) });
  }
  await h.close();
}

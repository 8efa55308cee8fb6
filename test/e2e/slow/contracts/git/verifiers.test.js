import { spawnSync } from 'node:child_process';
import t from 'tap';
import { StandInForge } from '#src/demo/stand-in-forge.js';
import { importExamples } from '../../../../support/examples.js';
import { InProcessServer } from '../../../../support/in-process-server.js';

// The shipped verifiers for Go and Python, on real repositories, with this machine's own tools.

const PROJECTS = {
  'go-ci': {
    needs: 'go version',
    files: {
      'go.mod': 'module shop\n\ngo 1.19\n',
      'total.go': 'package shop\n\nfunc Total() int { return 1998 }\n',
      'total_test.go':
        'package shop\n\nimport "testing"\n\nfunc TestTotal(t *testing.T) {\n\tif Total() != 1999 {\n\t\tt.Fail()\n\t}\n}\n',
    },
    source: 'total.go',
    test: 'total_test.go',
  },
  'python-ci': {
    needs: 'python3 -m pytest --version',
    files: {
      '.gitignore': '__pycache__\n',
      'total.py': 'TOTAL = 1998\n',
      'test_total.py': 'from total import TOTAL\n\ndef test_total():\n    assert TOTAL == 1999\n',
    },
    source: 'total.py',
    test: 'test_total.py',
  },
};

const h = await InProcessServer.start();
const forge = await new StandInForge().listen('127.0.0.1');
t.teardown(() => forge.close());
t.teardown(() => h.close());
await importExamples(h);

for (const [verifier, { needs, files, source, test }] of Object.entries(PROJECTS)) {
  const skip = spawnSync('sh', ['-c', needs]).status !== 0 && `"${needs}" fails on this machine`;
  await t.test(`${verifier} passes right work, and neither a failing nor a weakened test`, { skip }, async (t) => {
    h.warp.environments.set(verifier, { repositories: [await forge.create(verifier, files)] });
    const constraints = [{ id: 'tests', description: 'Keep the tests', rule: 'protect_paths', paths: [test] }];
    const contract = { title: 'Fix', objective: 'Fixed', require_handoff: false, verifier, constraints };
    const blockedBy = async (script) => {
      const env = { GITHUB_ACCESS_TOKEN: forge.token, HOME: process.env.HOME };
      const { run_id } = await h.run({ environment: verifier, env, contract, script });
      return (await h.get(`/v1/runs/${run_id}/verifications`)).verifications
        .at(-1)
        .reasons.map(({ subject }) => subject);
    };
    t.strictSame(await blockedBy(`sed -i s/1998/1999/ ${source}`), []);
    t.strictSame(await blockedBy('true'), ['unit']);
    t.strictSame(await blockedBy(`sed -i s/1999/1998/ ${test}`), ['tests']);
  });
}

export const checks = (command) => ({ checks: [{ id: 'unit', command }] });

export const contract = (verifier, title = 'Fix') => ({
  title,
  objective: 'It is fixed',
  ...(verifier && { verifier, criteria: [{ id: 'green', description: 'Tests pass', check: 'unit' }] }),
});

const entries = (contents) =>
  Object.entries(contents).map(([key, content]) => ({
    name: key.split('@')[0],
    version: Number(key.split('@')[1]),
    content,
  }));

/** Takes contents by `name@version`. */
export const bundleOf = (contracts = {}, verifiers = {}) => ({
  format: 'oz-runtime-library',
  format_version: 1,
  contracts: entries(contracts),
  verifiers: entries(verifiers),
});

export const libraryOf = (request) => ({
  save: (path, body) => request('POST', `/v1/presets/${path}`, { body }),
  exported: async () => (await request('GET', '/v1/library')).body,
  bringIn: (body, query = '') => request('POST', `/v1/library${query}`, { body }),
});

/** A contract with every term that concerns git, commands and folders. */
export const STRICT = {
  title: 'Strict',
  objective: 'It is fixed and delivered',
  require_pushed: true,
  verifier: { checks: [{ id: 'unit', command: 'npm test', cwd: 'shop' }], setup: 'echo set-up\u202e' },
  constraints: [
    {
      id: 'tests',
      description: 'Weaken no test',
      rule: 'protect_paths',
      paths: ['test/**', '*.{yml,yaml}'],
      allow_additions: true,
    },
    { id: 'safe', description: 'Delete nothing', rule: 'deny_destructive_bash', allow_commands: ["rm -rf a,b '<c>'"] },
    { id: 'small', description: 'Keep it small' },
  ],
};

import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

// Imports point one way: cli → api → contracts → runs → engine, warp, db. Any of them may use config.
const ABOVE = {
  api: ['cli', 'demo'],
  contracts: ['cli', 'demo', 'api'],
  runs: ['cli', 'demo', 'api', 'contracts'],
  engine: ['cli', 'demo', 'api', 'contracts', 'runs', 'warp', 'db'],
  warp: ['cli', 'demo', 'api', 'contracts', 'runs', 'db'],
  db: ['cli', 'demo', 'api', 'contracts', 'runs', 'engine', 'warp'],
  config: ['cli', 'demo', 'api', 'contracts', 'runs', 'warp', 'db'],
};

function restrictImports({ layers = [], dockerode = true, engines = true }) {
  const patterns = [
    layers.length > 0 && { regex: `^(\\.\\./)+(${layers.join('|')})/`, message: 'Imports point down the layers only.' },
    dockerode && { regex: '^dockerode$', message: 'Only engine/docker/ knows dockerode.' },
    engines && { regex: '/engine/(docker|host|kubernetes)/', message: 'Only cli/ chooses an engine.' },
  ];
  return { 'no-restricted-imports': ['error', { patterns: patterns.filter(Boolean) }] };
}

export default defineConfig(
  { ignores: ['dist', '.tap'] },
  js.configs.recommended,
  { languageOptions: { globals: globals.node } },
  {
    files: ['src/**/*.{ts,tsx}'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      ...restrictImports({ engines: false }),
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/no-meaningless-void-operator': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowNullish: true }],
    },
  },
  Object.entries(ABOVE).map(([layer, layers]) => ({ files: [`src/${layer}/**`], rules: restrictImports({ layers }) })),
  { files: ['src/engine/docker/**'], rules: restrictImports({ layers: ABOVE.engine, dockerode: false }) },
  {
    files: ['src/console/**/*.{ts,tsx}'],
    languageOptions: { globals: globals.browser },
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^(node:|(\\.\\./)+(api|cli|config|contracts|db|demo|engine|runs|warp)/)',
              allowTypeImports: true,
              message: 'The console is a client of the API, and takes only types from the server.',
            },
          ],
        },
      ],
    },
  },
  // These pass functions to the browser.
  { files: ['test/e2e/console/**'], languageOptions: { globals: globals.browser } },
);

import { readdirSync } from 'node:fs';
import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';

// The folders of src/, from the top layer down. A folder may import only from the layers below its own.
const LAYERS = [
  ['console'],
  ['cli'],
  ['demo'],
  ['server'],
  ['api'],
  ['contracts', 'prebuilds'],
  ['workspaces'],
  ['runs'],
  ['engine'],
  ['warp', 'db', 'proxy'],
  ['config'],
  ['image-names', 'text', 'async'],
];

const unplaced = readdirSync(new URL('src', import.meta.url)).filter((folder) => !LAYERS.flat().includes(folder));
if (unplaced.length > 0) throw new Error(`Add src/${unplaced[0]} to LAYERS in eslint.config.js.`);

/** Matches an import from one of these folders of src/. */
const importFrom = (folders) => `^((\\.\\./)+|#src/)(${folders.join('|')})/`;

const ONLY_THE_WIRING = {
  regex: '/engine/(docker|host|kubernetes)/',
  message: 'Only src/server chooses an engine. Use the interfaces in src/engine.',
};
const ONLY_DOCKER = { regex: '^dockerode$', message: 'Only src/engine/docker uses dockerode.' };
const ONLY_TYPES = {
  regex: `^node:|${importFrom(LAYERS.flat().filter((folder) => !['console', 'text'].includes(folder)))}`,
  allowTypeImports: true,
  message: 'The console is a client of the API, and takes only types from the server.',
};

const PLAIN_SYNTAX = [
  {
    selector: ':not(ExpressionStatement, ForStatement, ArrowFunctionExpression) > AssignmentExpression',
    message: 'Give an assignment a statement of its own.',
  },
  { selector: "ReturnStatement > UnaryExpression[operator='void']", message: 'Make the call first, and then return.' },
  { selector: 'TSImportType', message: 'Use `import type`, which the rules about layers can check.' },
];

function restrictImports(files, folder, ...patterns) {
  const layer = LAYERS.findIndex((folders) => folders.includes(folder));
  const notBelow = LAYERS.slice(0, layer + 1)
    .flat()
    .filter((other) => other !== folder);
  if (notBelow.length > 0) {
    patterns.push({ regex: importFrom(notBelow), message: `src/${folder} may import only from the layers below it.` });
  }
  // no-restricted-imports does not see `import()`.
  const dynamic = patterns.map(({ regex, message }) => ({
    selector: `ImportExpression[source.value=/${regex.replaceAll('/', '\\x2F')}/]`,
    message,
  }));
  const rules = {
    'no-restricted-imports': ['error', { patterns }],
    'no-restricted-syntax': ['error', ...PLAIN_SYNTAX, ...dynamic],
  };
  return { files: [files], rules };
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
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': 'off',
      '@typescript-eslint/no-meaningless-void-operator': 'off',
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true, allowNullish: true }],
      'no-nested-ternary': 'error',
      'no-multi-assign': 'error',
      'no-sequences': ['error', { allowInParentheses: false }],
    },
  },
  LAYERS.flat().map((folder) => restrictImports(`src/${folder}/**`, folder, ONLY_THE_WIRING, ONLY_DOCKER)),
  restrictImports('src/server/**', 'server', ONLY_DOCKER),
  restrictImports('src/engine/docker/**', 'engine'),
  restrictImports('src/console/**', 'console', ONLY_TYPES),
  // The gate is a pure function, so it is told the time.
  {
    files: ['src/contracts/gate/machine/**'],
    rules: { 'no-restricted-globals': ['error', 'Date', 'performance', 'process'] },
  },
  // The console runs in a browser, and its tests pass functions to one.
  { files: ['src/console/**/*.{ts,tsx}', 'test/e2e/console/**'], languageOptions: { globals: globals.browser } },
);

// Runs the test files that TEST_FILES lists in this process, each as a subtest.
import { registerHooks } from 'node:module';
import { relative } from 'node:path';
import { pathToFileURL } from 'node:url';
import t from 'tap';

/** Gives each file its own subtest as `tap`, so that its hooks, teardowns and folder stay its own. */
function resolve(specifier, context, next) {
  if (specifier !== 'tap') return next(specifier, context);
  const source = `export default globalThis.testOfFile; // ${context.parentURL}`;
  return { url: `data:text/javascript,${encodeURIComponent(source)}`, shortCircuit: true };
}
registerHooks({ resolve });

t.setTimeout(240_000);
for (const file of JSON.parse(process.env.TEST_FILES)) {
  await t.test(relative('.', file), { timeout: 60_000 }, async (subtest) => {
    globalThis.testOfFile = subtest;
    await import(pathToFileURL(file));
  });
}

import assert from 'node:assert/strict';
import { join } from 'node:path';
import * as fc from 'fast-check';
import t from 'tap';
import { exportBundle } from '#src/contracts/library/bundle.js';
import { Importer } from '#src/contracts/library/importer.js';
import { Presets } from '#src/contracts/library/presets.js';
import { Database } from '#src/db/database.js';
import { checks, contract } from '../../support/library-fixtures.js';

const settings = { default_contract: 'fix', contract_rules: [] };
const db = new Database(join(t.testdir(), 'runtime.db'));
t.teardown(() => db.close());
const presets = new Presets(db);
const commandOf = (name) => presets.contractFrom(name).contract.verifier.checks[0].command;
const clear = () => void db.sql('DELETE FROM presets').run();

await t.test('whatever two libraries hold, an import keeps the meaning of both', async (t) => {
  const importer = new Importer(db, presets, settings);
  const names = fc.constantFrom('a', 'b', 'a-imported');
  const saves = fc.array(
    fc.record({ name: names, uses: names, pin: fc.nat(2), command: fc.constantFrom('x', 'y', 'z') }),
    { maxLength: 6 },
  );
  const fill = (steps) => {
    for (const { name, uses, pin, command } of steps) {
      const { version } = presets.add('verifiers', uses, checks(command), 'test');
      presets.add('contracts', name, contract(pin ? `${uses}@${Math.min(pin, version)}` : uses), 'test');
    }
  };
  const meanings = (references) => Object.fromEntries(references.map((one) => [one, commandOf(one)]));
  const references = () =>
    presets
      .all()
      .filter(({ kind }) => kind === 'contracts')
      .flatMap(({ name, version }) => [name, `${name}@${version}`]);
  const property = fc.property(saves, saves, saves, fc.boolean(), async (common, theirs, ours, update) => {
    clear();
    fill([...common, ...theirs]);
    const [bundle, meant] = [exportBundle(presets, {}), meanings(references())];
    clear();
    fill([...common, ...ours]);
    const [rows, before] = [presets.all(), meanings(references())];
    const plan = await importer.plan(bundle, update);
    await importer.apply(plan, 'test');

    for (const row of rows) assert.deepEqual(presets.find(row.kind, row.name, row.version), row);
    if (!update || plan.effects.length === 0) assert.deepEqual(meanings(Object.keys(before)), before);
    for (const { kind, from, name, version, added } of plan.placements) {
      if (kind === 'verifiers') assert.deepEqual(presets.find(kind, name, version).content, from.content);
      else if (added || from.content.verifier.includes('@'))
        assert.equal(commandOf(`${name}@${version}`), meant[`${from.name}@${from.version}`]);
    }
    assert.deepEqual(
      (await importer.plan(bundle, update)).placements.filter(({ added }) => added),
      [],
    );
  });
  await t.resolves(fc.assert(property, { seed: 1, numRuns: 100 }));
});

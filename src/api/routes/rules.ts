import { Type } from 'typebox';
import { InvalidContract, RULES, under, type WrittenContract } from '../../contracts/contract.js';
import { rulesOf } from '../../contracts/rules/inference.js';
import { migrateRules } from '../../contracts/rules/migration.js';
import type { Routes } from '../context.js';
import { Problem, problems } from '../problem.js';
import { Described, Strict } from '../schemas/builders.js';

const { Optional } = Type;
const Rule = Type.Enum(RULES);
const Given = Type.Unknown({ description: "A contract, or a preset's name." });
const INVALID = problems({ 400: 'The contract is not valid, or there is no such preset.' });

const Draft = Strict({
  id: Optional(Type.String({ maxLength: 64 })),
  description: Type.String({ maxLength: 1000 }),
  hard: Optional(Type.Boolean()),
  rule: Optional(Rule),
  allow_hosts: Optional(Type.Array(Type.String())),
  allow_commands: Optional(Type.Array(Type.String())),
  paths: Optional(Type.Array(Type.String())),
  allow_additions: Optional(Type.Boolean()),
});

const Inferred = Type.Object({
  id: Optional(Type.String()),
  description: Type.String(),
  hard: Type.Boolean({ description: 'The rules of a soft constraint are not enforced.' }),
  rules: Type.Array(Rule),
  inferred: Type.Boolean({ description: 'False if the constraint names its own rule.' }),
  unmatched: Type.Boolean({ description: 'No rule matches. If it is hard, it blocks every verdict.' }),
});

const Migrated = Described('The typed contract, and what became of each constraint.', {
  contract: Type.Unknown({ description: 'The contract with typed rules.' }),
  changed: Type.Boolean({ description: 'False if it was typed already, in which case nothing is saved or counted.' }),
  migrated: Type.Array(Type.Object({ id: Type.String(), from: Type.String(), rule: Rule })),
  unmigrated: Type.Array(Type.Object({ id: Type.String(), reason: Type.String() })),
  saved: Type.Union([Type.Object({ name: Type.String(), version: Type.Integer() }), Type.Null()]),
});

export const ruleRoutes: Routes = (app, { db, presets, telemetry }) => {
  app.route({
    method: 'POST',
    url: '/v1/rules/infer',
    config: { access: 'read' },
    schema: {
      operationId: 'inferRules',
      summary: "Show the rules that constraints' descriptions ask for",
      description: 'Takes `contract` or `constraints`, and changes nothing.',
      body: Strict({ contract: Optional(Given), constraints: Optional(Type.Array(Draft, { maxItems: 64 })) }),
      response: { 200: Described('In the order given.', { constraints: Type.Array(Inferred) }), ...INVALID },
    },
    handler: ({ body: { contract, constraints } }) => {
      if ((contract === undefined) === (constraints === undefined))
        throw Problem.inField('', 'must have either contract or constraints');
      const given = constraints ?? under('contract', () => presets.contractFrom(contract)).contract.constraints;
      return {
        constraints: given.map(({ id, description, rule, hard = rule !== undefined }) => {
          const rules = rulesOf({ rule, description });
          return { id, description, hard, rules, inferred: !rule, unmatched: rules.length === 0 };
        }),
      };
    },
  });

  app.route({
    method: 'POST',
    url: '/v1/rules/migrate',
    schema: {
      operationId: 'migrateRules',
      summary: "Turn a contract's inferred rules into typed ones",
      description: "Given a preset's name, it saves the result as that preset's next version.",
      body: Strict({ contract: Given }),
      response: { 200: Migrated, ...INVALID },
    },
    handler: async ({ body, caller }) => {
      const { preset } = under('contract', () => presets.contractFrom(body.contract));
      const migration = migrateRules((preset?.content ?? body.contract) as WrittenContract);
      if (!migration.changed) return { ...migration, saved: null };
      try {
        presets.check('contracts', migration.contract);
      } catch (error) {
        if (!(error instanceof InvalidContract)) throw error;
        throw Problem.inField(`contract.${error.field}`, `${error.message}, once each rule has its own constraint`);
      }
      // Nothing is awaited between the read and the save, so no newer version can come between them.
      const saved = db.transaction(() => {
        telemetry.count('migrations');
        return preset && presets.add('contracts', preset.name, migration.contract, caller.name);
      });
      await db.durable();
      return { ...migration, saved: saved ? { name: saved.name, version: saved.version } : null };
    },
  });
};

import type { ComponentChildren, JSX } from 'preact';
import type { Rule } from '../../contracts/contract.js';
import { useDebouncedPost } from '../data/debounced-post.js';
import type { Option } from '../ui/fields.js';
import { CheckboxField, ItemList, LinesField, SelectField, TextField, useForm } from './preset-fields.js';
import { type Content, itemsAt, type Path, textOf } from './preset-json.js';

const RULES: Record<Rule, string> = {
  deny_network: 'Blocks all traffic but to Warp, the model and allowed hosts.',
  deny_destructive_bash: 'Blocks forced deletes, disk tools, hard resets and force pushes.',
  deny_install: 'Blocks system and language package installs.',
  read_only: 'Blocks changes to the workspace.',
  deny_mcp_mutation: 'Blocks MCP tools that are not known to be reads.',
  deny_api_mutation: 'Blocks HTTP writes by curl, wget, gh and their kin.',
  protect_paths: 'Blocks changes to the files that match its paths, in any repository.',
};
const JUDGE_COMMANDS: string[] = [
  'deny_destructive_bash',
  'deny_install',
  'read_only',
  'deny_api_mutation',
] satisfies Rule[];

function hostsOf(text: string): string[] | undefined {
  const hosts = text.split(/[\s,]+/).filter(Boolean);
  return hosts.length > 0 ? hosts : undefined;
}

function Inference({ rules, hard }: { rules: Rule[]; hard: boolean }): JSX.Element {
  if (rules.length === 0) {
    return (
      <p class={`whole small ${hard ? 'error' : 'caution'}`} role="status">
        No rule matches this description.{' '}
        {hard
          ? 'As a hard constraint, it blocks every verdict: reword it, or choose a rule.'
          : 'The agent is only told.'}
      </p>
    );
  }
  return (
    <p class="whole chips small muted" role="status">
      {hard ? 'Inferred:' : 'If it were hard, it would mean:'}
      {rules.map((rule) => (
        <code key={rule} class="chip" title={RULES[rule]}>
          {rule}
        </code>
      ))}
    </p>
  );
}

/** The fields that go with a constraint's rules. One that has a value stays, so that a change of rule drops nothing. */
function RuleFields({ at, constraint, rules }: { at: Path; constraint: Content; rules: string[] }): JSX.Element {
  const shows = (field: string, applies: boolean): boolean => applies || constraint[field] !== undefined;
  const protects = rules.includes('protect_paths');
  const judgesCommands = rules.some((rule) => JUDGE_COMMANDS.includes(rule));
  return (
    <>
      {shows('paths', protects) && (
        <LinesField
          path={[...at, 'paths']}
          label="Protected paths"
          hint="One glob on each line."
          placeholder="test/**"
        />
      )}
      {shows('allow_additions', protects) && (
        <CheckboxField
          path={[...at, 'allow_additions']}
          label="Allow new files and added lines"
          byDefault={false}
          sparse
        />
      )}
      {shows('allow_commands', judgesCommands) && (
        <LinesField
          path={[...at, 'allow_commands']}
          label="Allowed commands"
          hint="Optional. One pattern on each line, for a single command that the rule lets through."
          placeholder="rm -rf node_modules/.cache"
        />
      )}
      {shows('allow_hosts', rules.includes('deny_network')) && (
        <TextField
          path={[...at, 'allow_hosts']}
          label="Allowed hosts"
          placeholder="git.example.com, *.example.org"
          class="whole"
          read={hostsOf}
          code
        />
      )}
    </>
  );
}

function Constraint({ at, constraint, inferred }: { at: Path; constraint: Content; inferred?: Rule[] }): JSX.Element {
  const { content } = useForm();
  const rule = textOf(constraint.rule);
  const hard = (constraint.hard ?? rule !== '') === true;
  const none = content.constraint_engine === 'text' ? 'Infer from the description' : 'None';
  return (
    <>
      <TextField path={[...at, 'description']} label="Description" placeholder="Do not install packages" class="wide" />
      <SelectField
        path={[...at, 'rule']}
        label="Rule"
        hint={(RULES as Record<string, string>)[rule]}
        class="wide"
        options={[['', none], ...Object.keys(RULES).map((name): Option => [name, name])]}
      />
      <CheckboxField path={[...at, 'hard']} label="Hard: enforce it" byDefault={rule !== ''} />
      <RuleFields at={at} constraint={constraint} rules={rule ? [rule] : (inferred ?? [])} />
      {!rule && inferred && textOf(constraint.description).trim() && <Inference rules={inferred} hard={hard} />}
    </>
  );
}

/** `migrate` is the button that turns inferred rules into typed ones. */
export function ConstraintsForm({ migrate }: { migrate: ComponentChildren }): JSX.Element {
  const { content } = useForm();
  const inferring = content.constraint_engine === 'text';
  const described = inferring ? itemsAt(content, ['constraints']) : [];
  const reply = useDebouncedPost<{ constraints: { rules: Rule[] }[] }>('/v1/rules/infer', {
    constraints: described.slice(0, 64).map(({ description }) => ({ description: textOf(description).slice(0, 1000) })),
  });
  const engine = (
    <div class="item">
      <div class="fields">
        <SelectField
          path={['constraint_engine']}
          label="Engine"
          class="wide"
          value={textOf(content.constraint_engine ?? 'typed')}
          options={[
            ['typed', 'Typed: each names its rule'],
            ['text', 'Text: rules are inferred'],
          ]}
        />
        {inferring && migrate}
      </div>
    </div>
  );
  return (
    <ItemList
      title="Constraints"
      path={['constraints']}
      noun="constraint"
      about="No constraints yet. A hard one is enforced, and a soft one is told to the agent."
      blank={{ description: '', ...(inferring && { hard: true }) }}
      lead={engine}
    >
      {(at, constraint, index) => (
        <Constraint
          at={at}
          constraint={constraint}
          inferred={inferring ? reply.data?.constraints[index]?.rules : undefined}
        />
      )}
    </ItemList>
  );
}

import type { ComponentChildren, JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { PresetSummary, PresetView } from '../../api/schemas/library.js';
import type { WrittenVerifier } from '../../contracts/contract.js';
import { useResource } from '../data/resource.js';
import { Card } from '../ui/card.js';
import { presetPath } from './addresses.js';
import { ChecksForm } from './checks-form.js';
import { Commands } from './commands.js';
import { ConstraintsForm } from './constraints-form.js';
import { itemsAt, textOf } from './content.js';
import { ItemList, SelectField, TextField, Toggle, useForm } from './fields.js';

type Options = [string, string][];

/** Text that is no number is passed on, for the server to object to. */
const amountOf = (text: string): unknown =>
  text.trim() ? (Number.isFinite(Number(text)) ? Number(text) : text) : undefined;

/** Where the checks come from: the contract itself, or a saved verifier. */
function Source({
  saved,
  named,
  written,
}: {
  saved: PresetSummary[];
  named?: PresetView;
  written: unknown;
}): JSX.Element {
  const { content, set } = useForm();
  const [name = '', version = ''] = typeof content.verifier === 'string' ? content.verifier.split(/@v?/) : [];
  const versions = named?.versions.map((one): [string, string] => [`${one.version}`, `Version ${one.version}`]) ?? [];
  return (
    <div class="item">
      <div class="fields">
        <SelectField
          path={['verifier']}
          label="Verifier"
          class="wide"
          value={name}
          options={[['', 'Checks written here'], ...saved.map((one): [string, string] => [one.name, one.name])]}
          onChoose={(chosen) => set(['verifier'], chosen || (written ?? named?.content))}
        />
        {name && (
          <SelectField
            path={['verifier', 'version']}
            label="Verifier's version"
            value={version}
            options={[['', 'Always the latest'], ...versions]}
            onChoose={(chosen) => set(['verifier'], chosen ? `${name}@${chosen}` : name)}
          />
        )}
      </div>
    </div>
  );
}

export function ContractForm({ migrate }: { migrate: ComponentChildren }): JSX.Element {
  const { content } = useForm();
  const reference = typeof content.verifier === 'string' ? content.verifier : '';
  const still = { changedBy: () => false };
  const saved = useResource<{ presets: PresetSummary[] }>(presetPath('verifiers'), still).data?.presets ?? [];
  const found = useResource<PresetView>(presetPath('verifiers', reference), still);
  const named = reference && !found.stale ? found.data : undefined;
  const namedChecks = (named?.content as WrittenVerifier | undefined)?.checks ?? [];
  const ids = (reference ? namedChecks : itemsAt(content, ['verifier', 'checks'])).map(({ id }) => textOf(id));
  const provers: Options = [
    ['', 'No check'],
    ...[...new Set(ids)].filter(Boolean).map((id): [string, string] => [id, id]),
  ];
  // Looking at a saved verifier must not cost the checks that were written here.
  const written = useRef<unknown>(undefined);
  if (!reference) written.current = content.verifier;
  const source = <Source saved={saved} named={named} written={written.current} />;

  return (
    <>
      <Card title="Terms">
        <div class="fields">
          <TextField path={['title']} label="Title" placeholder="Fix and prove" class="whole" />
          <TextField
            path={['objective']}
            label="Objective"
            placeholder="What is true when the work is done"
            class="whole"
            lines
          />
          <TextField
            path={['budget_usd']}
            label="Budget in US dollars"
            placeholder="No limit"
            class="narrow"
            read={amountOf}
          />
          <Toggle path={['require_handoff']} label="Require a handoff" unset />
        </div>
      </Card>
      {reference ? (
        <Card title="Checks" flush>
          {source}
          {namedChecks.length > 0 && (
            <div class="item">
              <Commands checks={namedChecks} />
            </div>
          )}
        </Card>
      ) : (
        <ChecksForm path={['verifier', 'checks']} lead={source} />
      )}
      <ItemList
        title="Criteria"
        path={['criteria']}
        noun="criterion"
        about="No criteria yet. Each is a part of the objective, which a check can prove."
        blank={{ description: '' }}
      >
        {(at) => (
          <>
            <TextField path={[...at, 'description']} label="Description" placeholder="The tests pass" class="wide" />
            <SelectField path={[...at, 'check']} label="Proved by" class="narrow" options={provers} />
          </>
        )}
      </ItemList>
      <ConstraintsForm migrate={migrate} />
    </>
  );
}

import type { ComponentChildren, JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { PresetSummary, PresetView } from '../../api/schemas/library.js';
import type { WrittenVerifier } from '../../contracts/contract.js';
import { commandsOf } from '../../text/terms.js';
import { POLL_ONLY, useResource } from '../data/resource.js';
import { Card } from '../ui/card.js';
import type { Option } from '../ui/fields.js';
import { ChecksForm } from './checks-form.js';
import { Commands } from './commands.js';
import { ConstraintsForm } from './constraints-form.js';
import { CheckboxField, ItemList, SelectField, TextField, useForm } from './preset-fields.js';
import { itemsAt, textOf } from './preset-json.js';
import { presetPath } from './urls.js';

/** Text that is not a number is passed on as it is, so that the server reports the fault. */
function amountOf(text: string): unknown {
  if (!text.trim()) return undefined;
  return Number.isFinite(Number(text)) ? Number(text) : text;
}

interface SourceProps {
  saved: PresetSummary[];
  /** The saved verifier that the contract names, if any. */
  named?: PresetView;
  /** The verifier that was last written in the contract itself. */
  written: unknown;
}

function VerifierSource({ saved, named, written }: SourceProps): JSX.Element {
  const { content, set } = useForm();
  const [name = '', version = ''] = typeof content.verifier === 'string' ? content.verifier.split(/@v?/) : [];
  const versions = named?.versions.map((one): Option => [`${one.version}`, `Version ${one.version}`]) ?? [];
  return (
    <div class="item">
      <div class="fields">
        <SelectField
          path={['verifier']}
          label="Verifier"
          class="wide"
          value={name}
          options={[['', 'Checks written here'], ...saved.map((one): Option => [one.name, one.name])]}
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
  const saved = useResource<{ presets: PresetSummary[] }>(presetPath('verifiers'), POLL_ONLY).data?.presets ?? [];
  const found = useResource<PresetView>(presetPath('verifiers', reference), POLL_ONLY);
  const named = reference && !found.stale ? found.data : undefined;
  const namedVerifier = (named?.content ?? { checks: [] }) as WrittenVerifier;
  const namedCommands = commandsOf(namedVerifier);
  const ids = (reference ? namedVerifier.checks : itemsAt(content, ['verifier', 'checks'])).map(({ id }) => textOf(id));
  const checkOptions = [...new Set(ids)].filter(Boolean).map((id): Option => [id, id]);
  // The checks that were written here are remembered, so that choosing a saved verifier does not lose them.
  const written = useRef<unknown>(undefined);
  if (!reference) written.current = content.verifier;
  const source = <VerifierSource saved={saved} named={named} written={written.current} />;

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
          <CheckboxField path={['require_handoff']} label="Require a handoff" byDefault />
          <CheckboxField path={['require_pushed']} label="Require pushed work" byDefault={false} sparse />
        </div>
      </Card>
      {reference ? (
        <Card title="Checks" flush>
          {source}
          {namedCommands.length > 0 && (
            <div class="item">
              <Commands commands={namedCommands} />
            </div>
          )}
        </Card>
      ) : (
        <ChecksForm at={['verifier']} lead={source} />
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
            <SelectField
              path={[...at, 'check']}
              label="Proved by"
              class="narrow"
              options={[['', 'No check'], ...checkOptions]}
            />
          </>
        )}
      </ItemList>
      <ConstraintsForm migrate={migrate} />
    </>
  );
}

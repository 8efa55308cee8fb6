import type { ComponentChildren, JSX } from 'preact';
import { visible } from '../../text/visible.js';
import { Command } from './commands.js';
import { CheckboxField, ItemList, TextField, useForm } from './preset-fields.js';
import { type Content, type Path, textOf, valueAt, withValue } from './preset-json.js';

const trimmed = (text: string): string | undefined => text.trim() || undefined;
const unlessBlank = (text: string): string | undefined => (text.trim() ? text : undefined);

function HiddenCharacters({ command }: { command: string }): JSX.Element | null {
  if (visible(command) === command) return null;
  return (
    <div class="field whole">
      <p class="caution small">It has hidden characters:</p>
      <Command text={command} />
    </div>
  );
}

function CheckFields({ at, command }: { at: Path; command: string }): JSX.Element {
  return (
    <>
      <TextField path={[...at, 'cwd']} label="Folder" placeholder="Where the agent starts" read={trimmed} code />
      <TextField path={[...at, 'timeout']} label="Time limit" placeholder="10m" class="narrow" read={trimmed} />
      <CheckboxField path={[...at, 'required']} label="Must pass" byDefault />
      <TextField path={[...at, 'command']} label="Command" placeholder="npm test" class="whole" lines code />
      <HiddenCharacters command={command} />
    </>
  );
}

function Setup({ at }: { at: Path }): JSX.Element {
  const { content, set } = useForm();
  const verifier = valueAt(content, at) as Content | undefined;
  // A contract may have no verifier yet, and one with only `setup` would be invalid.
  const store = (setup: unknown): void => set(at, withValue({ checks: [], ...verifier }, ['setup'], setup));
  return (
    <div class="item">
      <div class="fields">
        <TextField
          path={[...at, 'setup']}
          label="Set-up"
          hint="Optional. It runs before the checks, in a sandbox that lacks what the agent had installed."
          placeholder="npm ci"
          class="whole"
          read={unlessBlank}
          onValue={store}
          lines
          code
        />
        <HiddenCharacters command={textOf(verifier?.setup)} />
      </div>
    </div>
  );
}

/** The set-up and the checks of the verifier at `at`, which is either a preset or part of a contract. */
export function ChecksForm({ at, lead }: { at: Path; lead?: ComponentChildren }): JSX.Element {
  return (
    <ItemList
      title="Checks"
      path={[...at, 'checks']}
      noun="check"
      about="No checks yet. A check is a command that passes by exiting 0."
      blank={{ command: '' }}
      lead={
        <>
          {lead}
          <Setup at={at} />
        </>
      }
    >
      {(path, check) => <CheckFields at={path} command={textOf(check.command)} />}
    </ItemList>
  );
}

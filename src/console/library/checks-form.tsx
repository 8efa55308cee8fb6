import type { ComponentChildren, JSX } from 'preact';
import { visible } from '../../text/visible.js';
import { Command } from './commands.js';
import { CheckboxField, ItemList, TextField } from './preset-fields.js';
import { type Path, textOf } from './preset-json.js';

const durationOf = (text: string): string | undefined => text.trim() || undefined;

function CheckFields({ at, command }: { at: Path; command: string }): JSX.Element {
  return (
    <>
      <TextField path={[...at, 'timeout']} label="Time limit" placeholder="10m" class="narrow" read={durationOf} />
      <CheckboxField path={[...at, 'required']} label="Must pass" byDefault />
      <TextField path={[...at, 'command']} label="Command" placeholder="npm test" class="whole" lines code />
      {visible(command) !== command && (
        <div class="field whole">
          <p class="caution small">It has hidden characters:</p>
          <Command text={command} />
        </div>
      )}
    </>
  );
}

/** The checks of a verifier, which is either a preset or part of a contract. */
export function ChecksForm({ path, lead }: { path: Path; lead?: ComponentChildren }): JSX.Element {
  const about = 'No checks yet. A check is a command that passes by exiting 0.';
  return (
    <ItemList title="Checks" path={path} noun="check" about={about} blank={{ command: '' }} lead={lead}>
      {(at, check) => <CheckFields at={at} command={textOf(check.command)} />}
    </ItemList>
  );
}

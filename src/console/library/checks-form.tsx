import type { ComponentChildren, JSX } from 'preact';
import { visible } from '../../text/visible.js';
import { Command } from './commands.js';
import { type Path, textOf } from './content.js';
import { ItemList, TextField, Toggle } from './fields.js';

/** A verifier's checks, be it a preset or part of a contract. */
export function ChecksForm({ path, lead }: { path: Path; lead?: ComponentChildren }): JSX.Element {
  const about = 'No checks yet. A check is a command that passes by exiting 0.';
  return (
    <ItemList title="Checks" path={path} noun="check" about={about} blank={{ command: '' }} lead={lead}>
      {(at, check) => {
        const command = textOf(check.command);
        return (
          <>
            <TextField
              path={[...at, 'timeout']}
              label="Time limit"
              placeholder="10m"
              class="narrow"
              read={(text) => text.trim() || undefined}
            />
            <Toggle path={[...at, 'required']} label="Must pass" unset />
            <TextField path={[...at, 'command']} label="Command" placeholder="npm test" class="whole" lines code />
            {visible(command) !== command && (
              <div class="field whole">
                <p class="caution small">It has hidden characters:</p>
                <Command text={command} />
              </div>
            )}
          </>
        );
      }}
    </ItemList>
  );
}

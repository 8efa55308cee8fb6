import type { JSX } from 'preact';
import type { Validation } from '../../api/schemas/library.js';
import { plural } from '../format.js';
import { Icon } from '../ui/icon.js';
import type { Answer } from './answers.js';
import { fieldId } from './fields.js';

export const RAW_ID = 'raw-json';

/** A field that the form does not have can only be mended in the raw JSON. */
export function focusFault(field: string): void {
  const own = [field, field.replace(/\[\d+\]$/, '')].map((one) => document.getElementById(fieldId(one))).find(Boolean);
  const control = own ?? document.getElementById(RAW_ID);
  control?.closest('details')?.setAttribute('open', '');
  control?.focus();
}

/** What stands between a draft and its save. `unreadable` is the raw JSON's own fault. */
export function FaultList({ answer, unreadable }: { answer: Answer<Validation>; unreadable?: string }): JSX.Element {
  const { data, error, stale } = answer;
  const faults = unreadable ? [{ field: 'JSON', message: 'cannot be read' }] : data?.faults;
  return (
    <div class="faults" aria-busy={stale}>
      <p role="status">
        {faults ? (
          <span class={`status tone-${faults.length > 0 ? 'warning' : 'success'}`}>
            <Icon name={faults.length > 0 ? 'warning' : 'completed'} />
            {faults.length > 0 ? `${plural(faults.length, 'thing')} to fix` : 'Valid'}
          </span>
        ) : (
          <span class="muted">{error ? `Not checked: ${error}` : 'Checking…'}</span>
        )}
      </p>
      {faults?.map(({ field, message }) => (
        <button key={field + message} class="small" onClick={() => focusFault(field)}>
          <code>{field}</code> {message}
        </button>
      ))}
      {data?.warnings.map((warning) => (
        <p key={warning} class="caution small">
          {warning}
        </p>
      ))}
    </div>
  );
}

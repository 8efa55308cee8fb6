import type { JSX } from 'preact';
import type { Validation } from '../../api/schemas/library.js';
import type { Reply } from '../data/debounced-post.js';
import { plural } from '../format.js';
import { Badge } from '../ui/badge.js';
import { fieldId } from './preset-fields.js';

export const RAW_ID = 'raw-json';

/** A field that the form does not have can only be fixed in the raw JSON. */
export function focusFault(field: string): void {
  const own = [field, field.replace(/\[\d+\]$/, '')].map((one) => document.getElementById(fieldId(one))).find(Boolean);
  const control = own ?? document.getElementById(RAW_ID);
  control?.closest('details')?.setAttribute('open', '');
  control?.focus();
}

/** The faults that keep a draft from being saved. `unreadable` says why the raw JSON cannot be parsed. */
export function FaultList({
  validation,
  unreadable,
}: {
  validation: Reply<Validation>;
  unreadable?: string;
}): JSX.Element {
  const { data, error, stale } = validation;
  const faults = unreadable ? [{ field: 'JSON', message: 'cannot be read' }] : data?.faults;
  return (
    <div class="faults grid" aria-busy={stale}>
      <p role="status">
        {!faults && <span class="muted">{error ? `Not checked: ${error}` : 'Checking…'}</span>}
        {faults?.length === 0 && <Badge is="valid" />}
        {!!faults?.length && <Badge is="invalid" label={`${plural(faults.length, 'thing')} to fix`} />}
      </p>
      {faults?.map(({ field, message }) => (
        <button key={field + message} class="clickable small" onClick={() => focusFault(field)}>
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

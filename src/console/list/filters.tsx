import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Run } from '../../api/schemas/run.js';
import { words } from '../format.js';
import { hereWith, navigate } from '../router.js';
import { Icon } from '../ui/icon.js';

/** These have the same names in the page's address as in the API's. */
export const FILTERS = ['q', 'state', 'outcome', 'verdict', 'since', 'worker_id', 'owner'];

const STATES: Run['state'][] = ['queued', 'starting', 'running', 'reporting', 'finished'];
const OUTCOMES: NonNullable<Run['outcome']>[] = ['completed', 'failed', 'cancelled', 'timed_out'];
const VERDICTS: NonNullable<Run['verdict']>[] = ['pending', 'passed', 'blocked', 'waived'];
const PERIODS = { '1h': 'Last hour', '24h': 'Last 24 hours', '7d': 'Last 7 days', '30d': 'Last 30 days' };
const TYPING_MS = 200;

interface FilterProps {
  name: string;
  label: string;
  query: URLSearchParams;
}

function Choice({ name, label, query, options }: FilterProps & { options: Record<string, string> }): JSX.Element {
  const value = query.get(name) ?? '';
  // An address may hold a value that the list does not offer, such as since=2h.
  const all = { '': `Any ${label.toLowerCase()}`, ...options, ...(value && !options[value] && { [value]: value }) };
  return (
    <select
      aria-label={label}
      class={value && 'set'}
      value={value}
      onChange={({ currentTarget }) => navigate(hereWith({ [name]: currentTarget.value, cursor: null }))}
    >
      {Object.entries(all).map(([option, text]) => (
        <option key={option} value={option}>
          {text}
        </option>
      ))}
    </select>
  );
}

function Typed({ name, label, query, seen }: FilterProps & { seen?: (string | null)[] }): JSX.Element {
  const input = useRef<HTMLInputElement>(null);
  const timer = useRef(0);
  const value = query.get(name) ?? '';
  useEffect(() => {
    if (input.current && input.current.value.trim() !== value) input.current.value = value;
  }, [value]);
  useEffect(() => () => clearTimeout(timer.current), []);

  const onInput = (): void => {
    clearTimeout(timer.current);
    const apply = (): void =>
      navigate(hereWith({ [name]: input.current?.value.trim() ?? '', cursor: null }), { replace: true });
    timer.current = window.setTimeout(apply, TYPING_MS);
  };
  const shared = { ref: input, 'aria-label': label, placeholder: label, maxLength: 256, onInput };
  if (!seen) return <input type="search" {...shared} />;
  return (
    <>
      <input type="text" class={value && 'set'} list={`seen-${name}`} {...shared} />
      <datalist id={`seen-${name}`}>
        {[...new Set(seen)].map((each) => each && <option key={each} value={each} />)}
      </datalist>
    </>
  );
}

const named = (names: string[]): Record<string, string> => Object.fromEntries(names.map((name) => [name, words(name)]));

export function Filters({ query, runs }: { query: URLSearchParams; runs: Run[] }): JSX.Element {
  return (
    <div class="filters" role="search">
      <div class="search">
        <Icon name="search" />
        <Typed name="q" label="Search by title or run id" query={query} />
      </div>
      <Choice name="state" label="State" query={query} options={named(STATES)} />
      <Choice name="outcome" label="Outcome" query={query} options={named(OUTCOMES)} />
      <Choice name="verdict" label="Verdict" query={query} options={named(VERDICTS)} />
      <Choice name="since" label="Time" query={query} options={PERIODS} />
      <Typed name="worker_id" label="Worker" query={query} seen={runs.map((run) => run.worker_id)} />
      <Typed name="owner" label="Owner" query={query} seen={runs.map((run) => run.owner)} />
    </div>
  );
}

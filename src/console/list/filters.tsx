import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Run } from '../../api/schemas/run.js';
import { humanize } from '../format.js';
import { navigate, withQueryChanges } from '../router.js';
import { type Option, Select } from '../ui/fields.js';
import { Icon } from '../ui/icon.js';

/** These query parameters have the same names in the page's URL as in the API. */
export const FILTERS = ['q', 'state', 'outcome', 'verdict', 'since', 'worker_id', 'owner'];

const STATES: Run['state'][] = ['queued', 'starting', 'running', 'reporting', 'finished'];
const OUTCOMES: NonNullable<Run['outcome']>[] = ['completed', 'failed', 'cancelled', 'timed_out'];
const VERDICTS: NonNullable<Run['verdict']>[] = ['pending', 'passed', 'blocked', 'waived'];
const PERIODS = Object.entries({
  '1h': 'Last hour',
  '24h': 'Last 24 hours',
  '7d': 'Last 7 days',
  '30d': 'Last 30 days',
});
const TYPING_MS = 200;

interface FilterProps {
  name: string;
  label: string;
  query: URLSearchParams;
}

function SelectFilter({ name, label, query, options }: FilterProps & { options: Option[] }): JSX.Element {
  const value = query.get(name) ?? '';
  const choose = (chosen: string): void => navigate(withQueryChanges({ [name]: chosen, cursor: null }));
  const all: Option[] = [['', `Any ${label.toLowerCase()}`], ...options];
  return <Select aria-label={label} class={value && 'set'} value={value} options={all} onChoose={choose} />;
}

function TextFilter({
  name,
  label,
  query,
  suggestions,
}: FilterProps & { suggestions?: (string | null)[] }): JSX.Element {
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
      navigate(withQueryChanges({ [name]: input.current?.value.trim() ?? '', cursor: null }), { replace: true });
    timer.current = window.setTimeout(apply, TYPING_MS);
  };
  const shared = { ref: input, 'aria-label': label, placeholder: label, maxLength: 256, onInput };
  if (!suggestions) return <input type="search" {...shared} />;
  return (
    <>
      <input type="text" class={value && 'set'} list={`seen-${name}`} {...shared} />
      <datalist id={`seen-${name}`}>
        {[...new Set(suggestions)].map((each) => each && <option key={each} value={each} />)}
      </datalist>
    </>
  );
}

const optionsOf = (names: string[]): Option[] => names.map((name) => [name, humanize(name)]);

export function Filters({ query, runs }: { query: URLSearchParams; runs: Run[] }): JSX.Element {
  return (
    <div class="filters inline wraps" role="search">
      <div class="search">
        <Icon name="search" />
        <TextFilter name="q" label="Search by title or run id" query={query} />
      </div>
      <SelectFilter name="state" label="State" query={query} options={optionsOf(STATES)} />
      <SelectFilter name="outcome" label="Outcome" query={query} options={optionsOf(OUTCOMES)} />
      <SelectFilter name="verdict" label="Verdict" query={query} options={optionsOf(VERDICTS)} />
      <SelectFilter name="since" label="Time" query={query} options={PERIODS} />
      <TextFilter name="worker_id" label="Worker" query={query} suggestions={runs.map((run) => run.worker_id)} />
      <TextFilter name="owner" label="Owner" query={query} suggestions={runs.map((run) => run.owner)} />
    </div>
  );
}

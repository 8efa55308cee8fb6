import type { ComponentChildren, JSX } from 'preact';
import { Loaded, type LoadedProps } from './states.js';

interface Props {
  title: string;
  /** Shown opposite the title. */
  aside?: ComponentChildren;
  /** True if the content has no padding. */
  flush?: boolean;
  children: ComponentChildren;
}

export function Card({ title, aside, flush, children }: Props): JSX.Element {
  return (
    <section class="card" aria-label={title}>
      <header>
        <h2>{title}</h2>
        {aside}
      </header>
      {flush ? children : <div class="card-body">{children}</div>}
    </section>
  );
}

/** A card whose content is a resource's data, or else its loading or error state. */
export function ResourceCard<T>({
  title,
  aside,
  flush,
  ...loaded
}: Omit<Props, 'children'> & LoadedProps<T>): JSX.Element {
  return (
    <Card title={title} aside={aside} flush={flush}>
      <Loaded {...loaded} />
    </Card>
  );
}

type FactsProps = { facts: [name: string, value: ComponentChildren][]; class?: string };

/** Names and values. A fact with no value is left out. */
export function Facts({ facts, class: extra = '' }: FactsProps): JSX.Element {
  return (
    <dl class={`facts grid ${extra}`}>
      {facts
        .filter(([, value]) => value || value === 0)
        .map(([term, value]) => (
          <div key={term}>
            <dt>{term}</dt>
            <dd>{value}</dd>
          </div>
        ))}
    </dl>
  );
}

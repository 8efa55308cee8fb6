import type { ComponentChildren, JSX } from 'preact';

interface Props {
  title: string;
  /** Shown opposite the title. */
  aside?: ComponentChildren;
  /** The content runs to the card's edges. */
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

/** Names and values. A fact with no value is left out. */
export function Facts({
  facts,
  class: name = 'facts',
}: {
  facts: [string, ComponentChildren][];
  class?: string;
}): JSX.Element {
  return (
    <dl class={name}>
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

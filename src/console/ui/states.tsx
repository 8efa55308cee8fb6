import type { ComponentChildren, JSX } from 'preact';
import type { Resource } from '../data/resource.js';
import { Icon, type IconName } from './icon.js';

interface Titled {
  title: string;
  children?: ComponentChildren;
}
type Level = 'h1' | 'h2';

/** Stands where there is nothing to show, and says why. */
export function Blank(props: Titled & { icon: IconName; level?: Level }): JSX.Element {
  const { level: Heading = 'h2' } = props;
  return (
    <div class="blank">
      <Icon name={props.icon} />
      <Heading>{props.title}</Heading>
      {props.children}
    </div>
  );
}

export function Notice({ tone, title, children }: Titled & { tone: 'danger' | 'warning' | 'active' }): JSX.Element {
  return (
    <div class={`notice tone-${tone}`} role={tone === 'danger' ? 'alert' : 'status'}>
      <Icon name={tone === 'active' ? 'info' : 'warning'} />
      <div>
        <strong>{title}</strong>
        <div>{children}</div>
      </div>
    </div>
  );
}

interface LoadedProps<T> {
  resource: Resource<T>;
  /** Completes "Loading …". */
  what: string;
  level?: Level;
  children: (data: T) => ComponentChildren;
}

/** A resource's data, or else its loading or error state. */
export function Loaded<T>({ resource, what, level, children }: LoadedProps<T>): JSX.Element {
  const { data, error, reload } = resource;
  if (data !== undefined) {
    return (
      <>
        {/* A server that does not answer at all is announced once, for the whole page. */}
        {!!error?.status && (
          <Notice tone="warning" title={`Could not refresh ${what}`}>
            {error.message}
          </Notice>
        )}
        {children(data)}
      </>
    );
  }
  if (!error) {
    return (
      <div class="skeleton" role="status" aria-label={`Loading ${what}`}>
        <span />
        <span />
        <span />
      </div>
    );
  }
  return (
    <Blank icon="warning" title={`Could not load ${what}`} level={level}>
      <p role="alert">{error.message}</p>
      <button class="button" onClick={reload}>
        Try again
      </button>
    </Blank>
  );
}

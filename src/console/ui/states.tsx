import type { ComponentChildren, JSX } from 'preact';
import type { Resource } from '../data/resource.js';
import { Icon, type IconName } from './icon.js';

interface Titled {
  title: string;
  children?: ComponentChildren;
}
type Level = 'h1' | 'h2';

/** Says why there is nothing to show. */
export function EmptyState(props: Titled & { icon: IconName; level?: Level }): JSX.Element {
  const { level: Heading = 'h2' } = props;
  return (
    <div class="empty-state">
      <Icon name={props.icon} />
      <Heading>{props.title}</Heading>
      {props.children}
    </div>
  );
}

/** It stays in the page while it is empty, so that a screen reader announces an error when one appears. */
export function ErrorText({ error, ...rest }: { error?: string; id?: string }): JSX.Element {
  return (
    <p class="error" role="alert" {...rest}>
      {error}
    </p>
  );
}

type NoticeProps = Titled & { tone: 'danger' | 'warning' | 'active'; paragraphs?: string[] };

export function Notice({ tone, title, paragraphs = [], children }: NoticeProps): JSX.Element {
  return (
    <div class={`notice tone-${tone}`} role={tone === 'danger' ? 'alert' : 'status'}>
      <Icon name={tone === 'active' ? 'info' : 'warning'} />
      <div>
        <strong>{title}</strong>
        <div>
          {paragraphs.map((text) => (
            <p key={text}>{text}</p>
          ))}
          {children}
        </div>
      </div>
    </div>
  );
}

export interface LoadedProps<T> {
  resource: Resource<T>;
  /** Completes "Loading …". */
  what: string;
  level?: Level;
  /** What to show for a 404, in place of the usual error. */
  notFound?: { title: string; link: JSX.Element };
  children: (data: T) => ComponentChildren;
}

/** A resource's data, or else its loading or error state. */
export function Loaded<T>({ resource, what, level, notFound, children }: LoadedProps<T>): JSX.Element {
  const { data, error, reload } = resource;
  if (data !== undefined) {
    return (
      <>
        {/* An error with no status is an unreachable server, which the shell announces once for the whole page. */}
        {error?.status !== undefined && (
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
  if (notFound && error.status === 404) {
    return (
      <EmptyState icon="search" title={notFound.title} level={level}>
        <p>{error.message}</p>
        {notFound.link}
      </EmptyState>
    );
  }
  return (
    <EmptyState icon="warning" title={`Could not load ${what}`} level={level}>
      <p role="alert">{error.message}</p>
      <button class="button" type="button" onClick={reload}>
        Try again
      </button>
    </EmptyState>
  );
}

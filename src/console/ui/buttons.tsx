import type { ComponentChildren, JSX } from 'preact';
import { Icon, type IconName } from './icon.js';

interface IconButtonProps {
  icon: IconName;
  label: string;
  title?: string;
  class?: string;
  disabled?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, title = label, class: extra = '', ...rest }: IconButtonProps): JSX.Element {
  return (
    <button type="button" class={`button quiet ${extra}`} aria-label={label} title={title} {...rest}>
      <Icon name={icon} />
    </button>
  );
}

export function ExternalLink({ href, children }: { href: string; children: ComponentChildren }): JSX.Element {
  return (
    <a class="button" href={href} target="_blank" rel="noreferrer">
      {children} <Icon name="outside" />
    </a>
  );
}

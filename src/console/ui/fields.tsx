import type { ComponentChildren, JSX } from 'preact';

/** `id` is that of the control among the children. */
export function Field(props: { id: string; label: string; class?: string; children: ComponentChildren }): JSX.Element {
  return (
    <div class={`field ${props.class ?? ''}`}>
      <label for={props.id}>{props.label}</label>
      {props.children}
    </div>
  );
}

export type Option = [value: string, label: string];

type SelectProps = JSX.IntrinsicElements['select'] & {
  value: string;
  options: Option[];
  onChoose: (value: string) => void;
};

/** A value that is not among the options, such as one from a URL or from raw JSON, is added to them. */
export function Select({ value, options, onChoose, ...rest }: SelectProps): JSX.Element {
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  return (
    <select {...rest} value={value} onChange={({ currentTarget }) => onChoose(currentTarget.value)}>
      {all.map(([option, label]) => (
        <option key={option} value={option}>
          {label}
        </option>
      ))}
    </select>
  );
}

type CheckboxProps = { label: string; id?: string; checked: boolean; disabled?: boolean; onChange: () => void };

export function Checkbox({ label, ...rest }: CheckboxProps): JSX.Element {
  return (
    <label class="toggle inline">
      <input {...rest} type="checkbox" />
      {label}
    </label>
  );
}

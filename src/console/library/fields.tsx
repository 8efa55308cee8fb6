import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { Validation } from '../../api/schemas/library.js';
import { words } from '../format.js';
import { Card } from '../ui/card.js';
import { Icon } from '../ui/icon.js';
import { type Content, fieldOf, freshId, itemsAt, type Path, textOf, valueAt } from './content.js';

export interface Form {
  content: Content;
  set: (path: Path, value: unknown) => void;
  faults: Validation['faults'];
  /** A save was tried, so a field that is still a placeholder is now at fault too. */
  tried: boolean;
  readOnly: boolean;
}

export const FormContext = createContext<Form | undefined>(undefined);
export const useForm = (): Form => useContext(FormContext) as Form;

export const fieldId = (field: string): string => `field-${field}`;
const focus = (id: string): void => void requestAnimationFrame(() => document.getElementById(id)?.focus());

interface Wiring {
  id: string;
  'aria-invalid': boolean;
  'aria-describedby': string;
}

interface FieldProps {
  path: Path;
  label: string;
  hint?: string;
  class?: string;
}

/** A label, a control, and what the server has against its value. */
export function Field(
  props: FieldProps & { blank?: boolean; children: (wiring: Wiring) => ComponentChildren },
): JSX.Element {
  const { faults, tried } = useForm();
  const field = fieldOf(props.path);
  const id = fieldId(field);
  const found = faults.find((fault) => fault.field === field || fault.field.startsWith(`${field}[`));
  const fault = props.blank && !tried ? undefined : found;
  return (
    <div class={`field ${props.class ?? ''}`}>
      <label for={id}>{props.label}</label>
      {props.children({ id, 'aria-invalid': !!fault, 'aria-describedby': `${id}-note` })}
      <p id={`${id}-note`} class={`small ${fault ? 'error' : 'muted'}`} hidden={!fault && !props.hint}>
        {fault ? `This ${fault.message}.` : props.hint}
      </p>
    </div>
  );
}

interface TextProps extends FieldProps {
  placeholder: string;
  lines?: boolean;
  code?: boolean;
  /** For a value that is not text, or that may be left out. */
  read?: (text: string) => unknown;
}

export function TextField({ placeholder, lines, code, read, ...field }: TextProps): JSX.Element {
  const { content, set, readOnly } = useForm();
  const value = valueAt(content, field.path);
  // What was typed stays for as long as it means the value, or "1." and "a, " could never be typed.
  const [typed, setTyped] = useState('');
  const canonical = Array.isArray(value) ? value.map(textOf).join(', ') : textOf(value);
  const shown = read && textOf(read(typed)) === textOf(value) ? typed : canonical;
  const onInput = ({ currentTarget: { value: text } }: { currentTarget: { value: string } }): void => {
    setTyped(text);
    set(field.path, read ? read(text) : text);
  };
  const common = { value: shown, readOnly, onInput, class: code ? 'code' : undefined, spellcheck: !code };
  const hinted = { ...common, placeholder: readOnly ? undefined : placeholder, autocomplete: 'off' };
  return (
    <Field {...field} blank={shown === ''}>
      {(wiring) => (lines ? <textarea {...wiring} {...hinted} rows={2} /> : <input {...wiring} {...hinted} />)}
    </Field>
  );
}

interface SelectProps extends FieldProps {
  /** Values and their labels. The empty value leaves the field out. */
  options: [string, string][];
  value?: string;
  onChoose?: (value: string) => void;
}

export function SelectField({ options, value: given, onChoose, ...field }: SelectProps): JSX.Element {
  const { content, set, readOnly } = useForm();
  const value = given ?? textOf(valueAt(content, field.path));
  const all = options.some(([known]) => known === value) ? options : [...options, [value, value]];
  const choose = onChoose ?? ((chosen: string): void => set(field.path, chosen || undefined));
  return (
    <Field {...field}>
      {(wiring) => (
        <select
          {...wiring}
          value={value}
          disabled={readOnly}
          onChange={({ currentTarget }) => choose(currentTarget.value)}
        >
          {all.map(([option, label]) => (
            <option key={option} value={option}>
              {label}
            </option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function Toggle({ path, label, unset }: { path: Path; label: string; unset: boolean }): JSX.Element {
  const { content, set, readOnly } = useForm();
  const checked = (valueAt(content, path) ?? unset) === true;
  return (
    <label class="toggle">
      <input
        id={fieldId(fieldOf(path))}
        type="checkbox"
        checked={checked}
        disabled={readOnly}
        onChange={() => set(path, !checked)}
      />
      {label}
    </label>
  );
}

interface ListProps {
  title: string;
  path: Path;
  noun: string;
  /** Said while it is empty. */
  about: string;
  /** A new item's fields, but for its id. */
  blank: Content;
  lead?: ComponentChildren;
  children: (path: Path, item: Content, index: number) => ComponentChildren;
}

/** A card of items that each have an id, and can be added and removed. */
export function ItemList({ title, path, noun, about, blank, lead, children }: ListProps): JSX.Element {
  const { content, set, readOnly } = useForm();
  const items = itemsAt(content, path);
  const add = (): void => {
    set([...path, items.length], { id: freshId(noun, items), ...blank });
    focus(fieldId(fieldOf([...path, items.length, 'id'])));
  };
  const remove = (index: number): void => {
    set([...path, index], undefined);
    focus(fieldId(fieldOf(path)));
  };
  const adder = !readOnly && (
    <button id={fieldId(fieldOf(path))} class="button" onClick={add}>
      Add {noun}
    </button>
  );
  return (
    <Card title={title} aside={adder} flush>
      {lead}
      {items.length === 0 && <p class="item muted">{about}</p>}
      {items.map((item, index) => (
        <div key={index} class="item" role="group" aria-label={`${words(noun)} ${index + 1}`}>
          <div class="fields">
            <TextField path={[...path, index, 'id']} label="Id" placeholder={`${noun}-1`} class="narrow" code />
            {children([...path, index], item, index)}
          </div>
          {!readOnly && (
            <button
              class="button quiet"
              title="Remove"
              aria-label={`Remove ${noun} ${index + 1}`}
              onClick={() => remove(index)}
            >
              <Icon name="failed" />
            </button>
          )}
        </div>
      ))}
    </Card>
  );
}

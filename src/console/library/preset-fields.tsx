import { type ComponentChildren, createContext, type JSX } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { Validation } from '../../api/schemas/library.js';
import { humanize } from '../format.js';
import { IconButton } from '../ui/buttons.js';
import { Card } from '../ui/card.js';
import { Checkbox, Field, type Option, Select } from '../ui/fields.js';
import { type Content, fieldOf, freshId, itemsAt, type Path, textOf, valueAt } from './preset-json.js';

export interface Form {
  content: Content;
  set: (path: Path, value: unknown) => void;
  faults: Validation['faults'];
  /** True once a save has been tried. Until then, an empty field shows no fault. */
  tried: boolean;
  readOnly: boolean;
}

export const FormContext = createContext<Form | undefined>(undefined);
export const useForm = (): Form => useContext(FormContext) as Form;

export const fieldId = (field: string): string => `field-${field}`;
const focus = (id: string): void => void requestAnimationFrame(() => document.getElementById(id)?.focus());

interface ControlAttributes {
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

type PresetFieldProps = FieldProps & {
  blank?: boolean;
  children: (attributes: ControlAttributes) => ComponentChildren;
};

/** A field for the value at `path`, with the fault that the server found in it. */
export function PresetField(props: PresetFieldProps): JSX.Element {
  const { faults, tried } = useForm();
  const field = fieldOf(props.path);
  const id = fieldId(field);
  const found = faults.find((fault) => fault.field === field || fault.field.startsWith(`${field}[`));
  const fault = props.blank && !tried ? undefined : found;
  return (
    <Field id={id} label={props.label} class={props.class}>
      {props.children({ id, 'aria-invalid': !!fault, 'aria-describedby': `${id}-note` })}
      <p id={`${id}-note`} class={`small ${fault ? 'error' : 'muted'}`} hidden={!fault && !props.hint}>
        {fault ? `This ${fault.message}.` : props.hint}
      </p>
    </Field>
  );
}

interface TextProps extends FieldProps {
  placeholder: string;
  lines?: boolean;
  code?: boolean;
  /** Parses the text, for a value that is not a string or that may be left out. */
  read?: (text: string) => unknown;
  /** True if the field cannot hold its value exactly, so that only the raw JSON may change it. */
  locked?: boolean;
  /** Stores the value, in place of setting it at `path`. */
  onValue?: (value: unknown) => void;
}

export function TextField({ placeholder, lines, code, read, locked, onValue, ...field }: TextProps): JSX.Element {
  const { content, set, readOnly: formReadOnly } = useForm();
  const readOnly = formReadOnly || !!locked;
  const value = valueAt(content, field.path);
  // The typed text stays while it parses to the value. Otherwise "1." and "a, " could never be typed.
  const [typed, setTyped] = useState('');
  const canonical = Array.isArray(value) ? value.map(textOf).join(lines ? '\n' : ', ') : textOf(value);
  const shown = read && textOf(read(typed)) === textOf(value) ? typed : canonical;
  const onInput = ({ currentTarget: { value: text } }: { currentTarget: { value: string } }): void => {
    setTyped(text);
    const next = read ? read(text) : text;
    if (onValue) onValue(next);
    else set(field.path, next);
  };
  const common = { value: shown, readOnly, onInput, class: code ? 'code' : undefined, spellcheck: !code };
  const hinted = { ...common, placeholder: readOnly ? undefined : placeholder, autocomplete: 'off' };
  return (
    <PresetField {...field} blank={shown === ''}>
      {(attributes) =>
        lines ? <textarea {...attributes} {...hinted} rows={2} /> : <input {...attributes} {...hinted} />
      }
    </PresetField>
  );
}

function linesOf(text: string): string[] | undefined {
  const lines = text
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter(Boolean);
  return lines.length > 0 ? lines : undefined;
}

/** A list with one item on each line, since a glob or a command can hold commas and spaces. */
export function LinesField(props: FieldProps & { placeholder: string }): JSX.Element {
  const items = valueAt(useForm().content, props.path);
  const locked = Array.isArray(items) && items.some((item) => linesOf(textOf(item))?.[0] !== item);
  const hint = locked ? 'An item does not fit on a plain line, so change this list under Advanced.' : props.hint;
  return <TextField {...props} hint={hint} locked={locked} read={linesOf} class="whole" lines code />;
}

interface SelectProps extends FieldProps {
  /** Values and their labels. The empty value leaves the field out. */
  options: Option[];
  value?: string;
  onChoose?: (value: string) => void;
}

export function SelectField({ options, value: given, onChoose, ...field }: SelectProps): JSX.Element {
  const { content, set, readOnly } = useForm();
  const value = given ?? textOf(valueAt(content, field.path));

  const choose = onChoose ?? ((chosen: string): void => set(field.path, chosen || undefined));
  return (
    <PresetField {...field}>
      {(attributes) => <Select {...attributes} value={value} options={options} disabled={readOnly} onChoose={choose} />}
    </PresetField>
  );
}

interface CheckboxProps {
  path: Path;
  label: string;
  byDefault: boolean;
  /** True if the field is left out while it has its default. */
  sparse?: boolean;
}

export function CheckboxField({ path, label, byDefault, sparse }: CheckboxProps): JSX.Element {
  const { content, set, readOnly } = useForm();
  const checked = (valueAt(content, path) ?? byDefault) === true;
  const id = fieldId(fieldOf(path));
  const toggle = (): void => set(path, sparse && checked !== byDefault ? undefined : !checked);
  return <Checkbox id={id} label={label} checked={checked} disabled={readOnly} onChange={toggle} />;
}

interface ListProps {
  title: string;
  path: Path;
  noun: string;
  /** Shown while the list is empty. */
  about: string;
  /** A new item's fields, other than its id. */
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
  const addButton = !readOnly && (
    <button id={fieldId(fieldOf(path))} class="button" onClick={add}>
      Add {noun}
    </button>
  );
  return (
    <Card title={title} aside={addButton} flush>
      {lead}
      {items.length === 0 && <p class="item muted">{about}</p>}
      {items.map((item, index) => (
        <div key={index} class="item" role="group" aria-label={`${humanize(noun)} ${index + 1}`}>
          <div class="fields">
            <TextField path={[...path, index, 'id']} label="Id" placeholder={`${noun}-1`} class="narrow" code />
            {children([...path, index], item, index)}
          </div>
          {!readOnly && (
            <IconButton
              icon="failed"
              title="Remove"
              label={`Remove ${noun} ${index + 1}`}
              onClick={() => remove(index)}
            />
          )}
        </div>
      ))}
    </Card>
  );
}

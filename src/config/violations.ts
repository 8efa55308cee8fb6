import type { TSchema } from 'typebox';
import { Compile, type Validator } from 'typebox/compile';
import type { TLocalizedValidationError } from 'typebox/error';
import { Value } from 'typebox/value';
import { type Fault, faultAt, fieldName, UNKNOWN_FIELD } from './fault.js';

export interface Violation extends Fault {
  /** The part of the value that is at fault. */
  value: unknown;
  /** TypeBox's error. An unknown field has none. */
  error?: TLocalizedValidationError;
}

interface Container {
  items?: TSchema;
  maxItems?: number;
  properties?: Record<string, TSchema>;
  additionalProperties?: TSchema | boolean;
}

const validators = new WeakMap<TSchema, Validator>();

/** True if the value is valid. Each schema is compiled once. */
export function matches(schema: TSchema, value: unknown): boolean {
  if (!validators.has(schema)) validators.set(schema, Compile(schema));
  return validators.get(schema)?.Check(value) ?? false;
}

function* inItems(items: TSchema, list: unknown[], path: string[]): Generator<Violation, void> {
  for (let index = 0; index < list.length; index++) {
    if (!matches(items, list[index])) yield* violations(items, list[index], [...path, String(index)]);
  }
}

function* inFields(schema: Container, fields: Record<string, unknown>, path: string[]): Generator<Violation, void> {
  const { properties = {}, additionalProperties: others = true } = schema;
  if (others !== true) {
    for (const key of Object.keys(fields)) {
      if (Object.hasOwn(properties, key)) continue;
      if (others !== false) yield* violations(others, fields[key], [...path, key]);
      else yield { field: fieldName([...path, key]), message: UNKNOWN_FIELD, value: fields[key] };
    }
  }
  for (const [key, property] of Object.entries(properties)) {
    if (fields[key] !== undefined) yield* violations(property, fields[key], [...path, key]);
  }
}

/**
 * Yields the ways in which a value breaks a schema, and does no more work than its caller asks for. TypeBox's own list
 * visits every item and field, even once it is full, which takes seconds for a large request.
 */
export function* violations(schema: TSchema, value: unknown, path: string[] = []): Generator<Violation, void> {
  const { items, properties, additionalProperties, ...ownRules } = schema as Container;
  const isLeaf = (items ?? properties ?? additionalProperties) === undefined;
  if (isLeaf && matches(schema, value)) return;
  for (const error of Value.Errors(isLeaf ? schema : ownRules, value)) yield { ...faultAt(path, error), value, error };
  if (Array.isArray(value)) {
    // A list that is too long has that as its one fault.
    if (items && value.length <= (ownRules.maxItems ?? Infinity)) yield* inItems(items, value, path);
  } else if (typeof value === 'object' && value) yield* inFields(schema, value as Record<string, unknown>, path);
}

import { type Static, type TObject, type TProperties, type TSchema, type TUnsafe, Type } from 'typebox';

export const Time = Type.String({ format: 'date-time' });

/** An object that refuses unknown fields. Every query and body is one, apart from Warp's own payloads. */
export function Strict<T extends TProperties>(properties: T): TObject<T> {
  return Type.Object(properties, { additionalProperties: false });
}

/** An object with a description for the API's reference. */
export function Described<T extends TProperties>(description: string, properties: T): TObject<T> {
  return Type.Object(properties, { description });
}

/** A schema that also allows null. It is a list of types and not a union, because that is quicker to serialise. */
export function Nullable<T extends TSchema>(schema: T, description?: string): TUnsafe<Static<T> | null> {
  const { type, enum: values } = schema as { type?: string; enum?: string[] };
  return Type.Unsafe<Static<T> | null>({
    ...schema,
    type: [type, 'null'],
    ...(values && { enum: [...values, null] }),
    ...(description && { description }),
  });
}

export function OneOf<const T extends string>(values: readonly T[], description?: string): TUnsafe<T> {
  return Type.Unsafe<T>({ type: 'string', enum: values, ...(description && { description }) });
}

/** A reference to a schema that has been added to the app, typed as that schema. */
export function Shared<T extends TSchema>(schema: T): TUnsafe<Static<T>> {
  return Type.Unsafe<Static<T>>({ $ref: `${(schema as { $id?: string }).$id}#` });
}

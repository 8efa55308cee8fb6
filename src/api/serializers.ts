import { type SerializerFactory, SerializerSelector } from '@fastify/fast-json-stringify-compiler';

/** Fastify's own serializers, each compiled at its first use. Compiling them all would take much of the start-up. */
export const lazySerializers: SerializerFactory = (schemas, options) => {
  const compile = SerializerSelector()(schemas, options);
  return (route) => {
    let serialize: ReturnType<typeof compile> | undefined;
    return (data) => {
      serialize ??= compile(route);
      return serialize(data);
    };
  };
};

export const INSTANCE_LABEL = 'oz-runtime.instance';
export const ROLE_LABEL = 'oz-runtime.role';

/** The labels that mark an object as one runtime's, on an engine that other runtimes may share. */
export function labelsOf(instance: string, role: string): Record<string, string> {
  return { [INSTANCE_LABEL]: instance, [ROLE_LABEL]: role };
}

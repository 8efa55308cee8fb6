/** Returns undefined if `use` throws, as any use of storage does in a browser that blocks a site's data. */
export function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

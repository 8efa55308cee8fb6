import { readFileSync } from 'node:fs';

/** A fresh copy of the worker's `raw` payload, or of the `stock` one that Warp's dispatch.py makes of it. */
export function fixture(name) {
  return JSON.parse(readFileSync(new URL(`fixtures/${name}.json`, import.meta.url), 'utf8'));
}

import type { PresetKind } from '../../contracts/library/presets.js';
import { withStorage } from '../data/storage.js';
import { Store } from '../data/store.js';
import type { Content } from './preset-json.js';

export interface Draft {
  /** The name under which it will be saved. */
  name: string;
  content: Content;
  /** The text under "Advanced" while that was the last thing edited. It need not be valid. */
  raw?: string;
  /** The version that it began from, and the latest at that time. Both are 0 for a new preset. */
  from: number;
  after: number;
}

type Drafts = Record<string, Draft>;

const KEY = 'oz-runtime.drafts';

const stored = (): Drafts | undefined => withStorage((storage) => JSON.parse(storage.getItem(KEY) ?? '{}') as Drafts);

/** Unsaved work, by `kind/name`. It is kept in the browser, and follows what other tabs do. */
export const drafts = new Store(stored() ?? {});
/** False if the browser would not keep the last change. */
export const draftsKept = new Store(true);
addEventListener('storage', ({ key }) => key === KEY && drafts.set(stored() ?? drafts.value));

export function keepDraft(kind: PresetKind, name: string, draft: Draft | undefined): void {
  const key = `${kind}/${name}`;
  const others = Object.fromEntries(Object.entries(drafts.value).filter(([other]) => other !== key));
  drafts.set(draft ? { ...others, [key]: draft } : others);
  try {
    localStorage.setItem(KEY, JSON.stringify(drafts.value));
    draftsKept.set(true);
  } catch {
    draftsKept.set(false);
  }
}

import type { Shape } from '../../engine/sandboxes.js';
import type { Spec } from '../store/execution.js';

export type AddedFile = NonNullable<Shape['files']>[number] & {
  /** Combines the file with the image's own at that path. Returning undefined leaves the image's file as it is. */
  merge?: (own: string) => string | undefined;
};

/** What may be added to a shape. Like the rest of a shape, it holds nothing of any one run. */
export type ShapeAdditions = Pick<Shape, 'keepsWorkspace' | 'offline'> & { files?: AddedFile[] };

/** What a shape is resolved from. */
export type ShapeRequest = Pick<Spec, 'image' | 'sidecars' | 'memory' | 'cpus'> &
  Partial<Pick<Spec, 'metadata'>> & { additions?: ShapeAdditions };

/** A shape, under a name that stays the same when its tags move to new images. */
export interface NamedShape {
  name: string;
  shape: Shape;
}

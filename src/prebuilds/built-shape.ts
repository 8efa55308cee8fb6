import type { Shape } from '../engine/sandboxes.js';

/** A run's shape on a built image. That image's ENTRYPOINT is its sandbox's, so the task image's settings are kept. */
export function onBuiltImage(shape: Shape, id: string, bytes: number): Shape {
  return { ...shape, image: { ...shape.image, id }, copiedWorkspace: bytes };
}

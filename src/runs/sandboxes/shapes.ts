import type { Settings } from '../../config/settings.js';
import type { Engine, EngineFacts } from '../../engine/engine.js';
import { imageMatcher } from '../../image-names/rules.js';
import type { Images, Resolved } from './images.js';
import type { MergedFiles } from './merged-files.js';
import type { NamedShape, ShapeRequest } from './shape-request.js';

const GiB = 2 ** 30;

export type Limits = Pick<Settings, 'memory' | 'cpus' | 'sizes'>;

/** True if a run matches an operator's rule. What the rule leaves out matches anything. */
export function matchesRun(
  { image, metadata = {} }: { image?: string; metadata?: Record<string, string> },
  run: Pick<ShapeRequest, 'image' | 'metadata'>,
): boolean {
  const hasMetadata = Object.entries(metadata).every(([key, value]) => run.metadata?.[key.toLowerCase()] === value);
  return hasMetadata && (!image || imageMatcher(image)(run.image));
}

/** A run's limits: its own, or the first matching size's, or the settings', or the default. */
export function limitsFor(
  request: ShapeRequest,
  settings: Limits,
  engineMemory: number,
): { memory: number; cpus?: number } {
  const size = settings.sizes.find((rule) => matchesRun(rule, request));
  return {
    memory: request.memory ?? size?.memory ?? settings.memory ?? Math.min(8 * GiB, Math.floor(engineMemory * 0.75)),
    cpus: request.cpus ?? size?.cpus ?? settings.cpus,
  };
}

/** Turns what a dispatch asks for into a shape. */
export class Shapes {
  constructor(private readonly deps: { engine: Engine; images: Images; mergedFiles: MergedFiles; settings: Limits }) {}

  /** Resolves all of a request's images at once, and unpacks each sidecar as soon as it is there. */
  async resolve(
    request: ShapeRequest,
    facts: EngineFacts,
    since?: number,
  ): Promise<NamedShape & { images: Resolved[] }> {
    const { engine, images, mergedFiles, settings } = this.deps;
    const [task, ...mounted] = await Promise.all([
      images.resolve(request.image, since),
      ...request.sidecars.map(async ({ image, mount_path: path, read_write: writable }) => {
        const resolved = await images.resolve(image, since);
        if (!writable) await engine.images.prepareSidecar?.(resolved.image);
        return { resolved, sidecar: { image: resolved.image, path, writable } };
      }),
    ]);
    // An engine that runs the CLI directly has no images, and adds no files.
    const added = facts.cli ? undefined : request.additions?.files;
    const files = added && (await mergedFiles.mergeWith(task.image, added));
    const limits = limitsFor(request, settings, facts.memory);
    const mounts = mounted.map(({ resolved, sidecar }) => [resolved.canonical, sidecar.path, sidecar.writable]);
    return {
      name: JSON.stringify([task.canonical, mounts, limits, request.additions]),
      shape: {
        role: 'agent',
        image: task.image,
        sidecars: mounted.map(({ sidecar }) => sidecar),
        ...limits,
        ...request.additions,
        files,
      },
      images: [task, ...mounted.map(({ resolved }) => resolved)],
    };
  }
}

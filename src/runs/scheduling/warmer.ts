import type { Settings } from '../../config/settings.js';
import type { Core } from '../core.js';
import { cliImageOf, type Reporters } from '../sandboxes/reporters.js';
import type { Shapes } from '../sandboxes/shapes.js';
import type { Standbys } from '../sandboxes/standbys.js';
import type { Queue } from './queue.js';

interface Dependencies extends Pick<Core, 'executions' | 'engineHealth' | 'images' | 'hooks' | 'log'> {
  queue: Queue;
  shapes: Shapes;
  standbys: Standbys;
  reporters: Reporters;
  settings: Pick<Settings, 'warm_shapes'>;
}

/** Makes reporters and standbys before they are needed. */
export class Warmer {
  constructor(private readonly deps: Dependencies) {}

  /** Gives each running agent's image a reporter, and then refills standbys for as long as no execution waits. */
  async warm(signal: AbortSignal): Promise<void> {
    const { engineHealth, executions, reporters, standbys } = this.deps;
    if (!engineHealth.facts || engineHealth.launchBlocker) return;
    const imageIds = executions.runningPerImageSet().flatMap((execution) => cliImageOf(execution).id ?? []);
    await reporters.keepFor(new Set(imageIds));
    while (!signal.aborted && this.#mayRefill()) if (!(await standbys.refillOne())) return;
  }

  /** Looks up the images of the `warm_shapes` setting, whose standbys are always kept. */
  async resolveWarmShapes(): Promise<void> {
    const { engineHealth, hooks, images, log, settings, shapes, standbys } = this.deps;
    const { facts } = engineHealth;
    if (!facts) return;
    for (const request of settings.warm_shapes) {
      try {
        const resolved = await shapes.resolve({ ...request, additions: hooks.addToShape() }, facts);
        images.markUsed(resolved.images.map(({ image }) => image.id));
        standbys.pin(resolved);
      } catch (err) {
        log.warn({ err, image: request.image }, 'cannot resolve a warm shape');
      }
    }
  }

  #mayRefill(): boolean {
    const { executions, queue } = this.deps;
    const waiting = executions.count('queued') + executions.count('starting');
    return waiting === 0 && !queue.draining && queue.obstacles().length === 0;
  }
}

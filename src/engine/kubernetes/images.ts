import type { Logger } from 'pino';
import type { Reference } from '../../image-names/reference.js';
import type { Notes } from '../engine.js';
import { EngineUnavailable, LaunchError } from '../errors.js';
import type { Image } from '../images.js';
import { type Registries, RegistryRefused } from '../registry/registries.js';
import type { Shape } from '../sandboxes.js';
import { helperImage } from './pod-spec.js';
import type { Pods } from './pods.js';
import type { KubernetesSettings } from './settings.js';

const PROBE_MEMORY = 128 * 2 ** 20;
const PROBE_MS = 120_000;

/** An image whose configuration could not be read. Its user is no name, so that it is not taken for root. */
const opaque = (id: string): Image => ({ id, entrypoint: [], env: [], user: '?' });
const probeShape = (id: string): Shape => ({ role: 'agent', image: opaque(id), sidecars: [], memory: PROBE_MEMORY });

interface Dependencies {
  registries: Registries;
  pods: Pods;
  notes: Notes;
  settings: KubernetesSettings;
  log: Logger;
}

/**
 * Each node pulls for itself, so to "pull" is to learn a tag's digest and configuration, and to have an image is to
 * have a note of them. An image's id is its repository with that digest, which is what pods are made from.
 */
export class KubernetesImages {
  platform = '';
  #mountable: Promise<boolean> | undefined;

  constructor(private readonly deps: Dependencies) {}

  find(name: string): Image | undefined {
    const { notes, settings } = this.deps;
    if (settings.pull_policy === 'never') return opaque(name);
    const noted = notes.get(`image ${notes.get(`tag ${name}`) ?? name}`);
    const image = noted === undefined ? undefined : (JSON.parse(noted) as Image);
    return image?.user === '?' && settings.image_entrypoint ? undefined : image;
  }

  async pull(reference: Reference, signal: AbortSignal): Promise<void> {
    const { notes, settings } = this.deps;
    const image = await this.#fromRegistry(reference, signal).catch((error: unknown) => {
      if (!(error instanceof RegistryRefused) || settings.image_entrypoint) throw error;
      return this.#fromNode(reference, signal);
    });
    const note = (name: string, value: string): void => void (notes.get(name) === value || notes.set(name, value));
    note(`image ${image.id}`, JSON.stringify(image));
    if (reference.canonical !== image.id) note(`tag ${reference.canonical}`, image.id);
  }

  forget(id: string, pulledAs: string | undefined): void {
    const { notes } = this.deps;
    notes.delete(`image ${id}`);
    if (pulledAs && notes.get(`tag ${pulledAs}`) === id) notes.delete(`tag ${pulledAs}`);
  }

  /** Whether sidecars can be image volumes. Only a program that has run from one shows that. */
  mountable(): Promise<boolean> {
    return (this.#mountable ??= this.#probeVolumes().then(
      (works) => {
        this.deps.log.info(works ? 'sidecars are mounted as image volumes' : 'sidecars are copied by init containers');
        return works;
      },
      (error: unknown) => {
        this.#mountable = undefined;
        throw error;
      },
    ));
  }

  async #probeVolumes(): Promise<boolean> {
    const { pods, settings, log } = this.deps;
    if (settings.kubernetes_image_volumes === 'off') return false;
    const bare = probeShape(helperImage(settings));
    const shape = { ...bare, sidecars: [{ image: bare.image, path: '/probe', writable: false }] };
    const plan = {
      shape,
      role: 'probe' as const,
      imageVolumes: true,
      command: ['/probe/bin/busybox', 'echo', 'mounted'],
    };
    try {
      if (!(await pods.keepsImageVolumes(plan))) return false;
      return (await pods.probe(plan, (pod) => pods.outputOf(pod), AbortSignal.timeout(PROBE_MS))) === 'mounted\n';
    } catch (error) {
      if (error instanceof EngineUnavailable) throw error;
      log.info({ cause: (error as Error).message }, 'the probe of image volumes failed');
      return false;
    }
  }

  async #fromRegistry(reference: Reference, signal: AbortSignal): Promise<Image> {
    const { registries } = this.deps;
    const digest = reference.pinned ? reference.version : await registries.digest(reference, signal);
    const id = `${reference.registry}/${reference.path}@${digest}`;
    const known = this.find(id);
    return known && known.user !== '?'
      ? known
      : { id, ...(await registries.describe(reference, digest, this.platform, signal)) };
  }

  /** A node that has the login pulls the image for a pod that runs nothing of it, and says what it got. */
  async #fromNode({ canonical, registry, path, pinned }: Reference, signal: AbortSignal): Promise<Image> {
    if (pinned) return opaque(canonical);
    const plan = { shape: probeShape(canonical), command: ['/.oz/nothing'], alwaysPull: true };
    const [, digest] = (await this.deps.pods.probe(plan, ({ imageId = '' }) => imageId, signal)).split('@');
    if (digest) return opaque(`${registry}/${path}@${digest}`);
    throw new LaunchError(
      'image_pull',
      `The node names no digest for ${canonical}.`,
      'Give the runtime a login for it.',
    );
  }
}

import type { VersionInfo } from '@kubernetes/client-node';
import type { Logger } from 'pino';
import type { Settings } from '../../config/settings.js';
import type { Reference } from '../../image-names/reference.js';
import type { Cached } from '../cached.js';
import type { Notes } from '../engine.js';
import { EngineUnavailable, LaunchError } from '../errors.js';
import type { EngineImages, Image } from '../images.js';
import { type Registries, RegistryRefused } from '../registry/registries.js';
import type { Shape } from '../sandboxes.js';
import { helperImage } from './pod-spec.js';
import type { Pods } from './pods.js';

const PROBE_MEMORY = 128 * 2 ** 20;
const PROBE_MS = 120_000;

/** The user of an image whose configuration could not be read. An empty user would be taken for root. */
const UNKNOWN_USER = '?';

const opaque = (id: string): Image => ({ id, entrypoint: [], env: [], user: UNKNOWN_USER });
const probeShape = (id: string): Shape => ({ role: 'agent', image: opaque(id), sidecars: [], memory: PROBE_MEMORY });

interface Dependencies {
  registries: Registries;
  version: Cached<VersionInfo>;
  pods: Pods;
  notes: Notes;
  settings: Settings;
  log: Logger;
}

/**
 * Each node pulls for itself, so to "pull" is to learn a tag's digest and configuration, and to have an image is to
 * have a note of them. An image's id is its repository with that digest, which is what pods are made from.
 */
export class KubernetesImages implements EngineImages {
  #mountable: Promise<boolean> | undefined;

  constructor(private readonly deps: Dependencies) {}

  find(name: string): Promise<Image | undefined> {
    const { notes, settings } = this.deps;
    if (settings.pull_policy === 'never') return Promise.resolve(opaque(name));
    const noted = notes.get(`image ${notes.get(`tag ${name}`) ?? name}`);
    const image = noted === undefined ? undefined : (JSON.parse(noted) as Image);
    return Promise.resolve(image?.user === UNKNOWN_USER && settings.image_entrypoint ? undefined : image);
  }

  async pull(reference: Reference, _onProgress: unknown, signal: AbortSignal): Promise<void> {
    const { notes, settings } = this.deps;
    const image = await this.#fromRegistry(reference, signal).catch((error: unknown) => {
      if (!(error instanceof RegistryRefused) || settings.image_entrypoint) throw error;
      return this.#fromNode(reference, signal);
    });
    const note = (name: string, value: string): void => {
      if (notes.get(name) !== value) notes.set(name, value);
    };
    note(`image ${image.id}`, JSON.stringify(image));
    if (reference.canonical !== image.id) note(`tag ${reference.canonical}`, image.id);
  }

  async prepareSidecar(): Promise<void> {
    await this.mountable();
  }

  forget(id: string, pulledAs: string | undefined): Promise<boolean> {
    const { notes } = this.deps;
    notes.delete(`image ${id}`);
    if (pulledAs && notes.get(`tag ${pulledAs}`) === id) notes.delete(`tag ${pulledAs}`);
    return Promise.resolve(true);
  }

  /** True if sidecars can be image volumes. The only sure test is to run a program from one, which is done once. */
  mountable(): Promise<boolean> {
    this.#mountable ??= this.#probeVolumes().then(
      (works) => {
        this.deps.log.info(works ? 'sidecars are mounted as image volumes' : 'sidecars are copied by init containers');
        return works;
      },
      (error: unknown) => {
        this.#mountable = undefined;
        throw error;
      },
    );
    return this.#mountable;
  }

  async #probeVolumes(): Promise<boolean> {
    const { pods, settings, log } = this.deps;
    if (settings.kubernetes_image_volumes === 'off') return false;
    const bare = probeShape(helperImage(settings));
    const shape = { ...bare, sidecars: [{ image: bare.image, path: '/probe', writable: false }] };
    const command = ['/probe/bin/busybox', 'echo', 'mounted'];
    const plan = { shape, command, role: 'probe' as const, imageVolumes: true };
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
    const { registries, version } = this.deps;
    const digest = reference.pinned ? reference.version : await registries.digest(reference, signal);
    const id = `${reference.registry}/${reference.path}@${digest}`;
    const known = await this.find(id);
    if (known && known.user !== UNKNOWN_USER) return known;
    const { platform } = await version.get();
    return { id, ...(await registries.describe(reference, digest, platform, signal)) };
  }

  /** Learns the digest from a node that has the registry's login, through a pod that only pulls the image. */
  async #fromNode({ canonical, registry, path, pinned }: Reference, signal: AbortSignal): Promise<Image> {
    if (pinned) return opaque(canonical);
    const plan = { shape: probeShape(canonical), command: ['/.oz/nothing'], alwaysPull: true };
    const [, digest] = (await this.deps.pods.probe(plan, ({ imageId = '' }) => imageId, signal)).split('@');
    if (digest) return opaque(`${registry}/${path}@${digest}`);
    const hint = 'Give the runtime a login for it.';
    throw new LaunchError('image_pull', `The node names no digest for ${canonical}.`, hint);
  }
}

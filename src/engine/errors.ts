/** The engine did not answer, so the call may or may not have taken effect. */
export class EngineUnavailable extends Error {}

/** The engine answered that part of a launch failed. */
export class LaunchError extends Error {
  constructor(
    readonly reason: 'image_pull' | 'sidecar_prep' | 'unschedulable' | 'container_create' | 'container_start',
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

/** A pull failed because the registry is down or is limiting requests, so a later pull may work. */
export class RegistryUnavailable extends LaunchError {}

/** A sandbox timed out waiting for memory or CPUs that other sandboxes may hold. It began to wait at `since`. */
export class NoCapacity extends LaunchError {
  constructor(
    message: string,
    hint: string,
    readonly since: number,
  ) {
    super('unschedulable', message, hint);
  }
}

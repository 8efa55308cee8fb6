/** The engine did not answer, so the call may or may not have taken effect. */
export class EngineUnavailable extends Error {}

/** The engine answered that a step of a launch failed. */
export class LaunchError extends Error {
  constructor(
    readonly reason: 'image_pull' | 'sidecar_prep' | 'unschedulable' | 'container_create' | 'container_start',
    message: string,
    readonly hint: string,
  ) {
    super(message);
  }
}

/** A pull failed because the registry is down or rate-limits, and not because it refused. */
export class RegistryUnavailable extends LaunchError {}

/** A sandbox has waited its whole time, `since` then, for memory or the like that other sandboxes may hold. */
export class NoCapacity extends LaunchError {
  constructor(
    message: string,
    hint: string,
    readonly since: number,
  ) {
    super('unschedulable', message, hint);
  }
}

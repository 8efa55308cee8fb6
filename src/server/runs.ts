import type { Core, Foundation } from '../runs/core.js';
import { DiskGuard } from '../runs/disk/disk-guard.js';
import { DiskMeter } from '../runs/disk/disk-meter.js';
import { Finisher } from '../runs/lifecycle/finisher.js';
import type { LifecycleHooks } from '../runs/lifecycle/hooks.js';
import { LaunchLedger } from '../runs/lifecycle/launch-ledger.js';
import { Launcher } from '../runs/lifecycle/launcher.js';
import { Reconciler } from '../runs/lifecycle/reconciler.js';
import { Reports } from '../runs/lifecycle/reports.js';
import { ExecutionRunners } from '../runs/lifecycle/runners.js';
import { StuckExecutions } from '../runs/lifecycle/stuck-executions.js';
import { Supervisor } from '../runs/lifecycle/supervisor.js';
import { LogCapture } from '../runs/logs/log-capture.js';
import { LogStore } from '../runs/logs/log-store.js';
import { Images } from '../runs/sandboxes/images.js';
import { MergedFiles } from '../runs/sandboxes/merged-files.js';
import { Reporters } from '../runs/sandboxes/reporters.js';
import { Sandboxes } from '../runs/sandboxes/sandboxes.js';
import { Shapes } from '../runs/sandboxes/shapes.js';
import { Standbys } from '../runs/sandboxes/standbys.js';
import { Workspaces } from '../runs/sandboxes/workspaces.js';
import { CapacityWaiters } from '../runs/scheduling/capacity-waiters.js';
import { Clock } from '../runs/scheduling/clock.js';
import { EngineHealth } from '../runs/scheduling/engine-health.js';
import { Intake } from '../runs/scheduling/intake.js';
import { Queue } from '../runs/scheduling/queue.js';
import { Scheduler } from '../runs/scheduling/scheduler.js';
import { Warmer } from '../runs/scheduling/warmer.js';
import { WarpPoller } from '../runs/scheduling/warp-poller.js';
import { SecretStore } from '../runs/secrets/secret-store.js';
import { EventLog } from '../runs/store/event-log.js';
import { Executions } from '../runs/store/executions.js';
import { History } from '../runs/store/history.js';
import { Prompts } from '../runs/store/prompts.js';

export type Runs = ReturnType<typeof buildRuns>;

/**
 * Builds the parts of src/runs, each from those above it. Each class declares the few parts that it uses in its own
 * `Dependencies`, so that is where to look for what depends on what.
 */
// eslint-disable-next-line @typescript-eslint/explicit-function-return-type -- The type is the list of parts below.
export function buildRuns(foundation: Foundation, hooks: LifecycleHooks) {
  const { cipher, db, engine, log, settings } = foundation;
  const events = new EventLog(db, log);
  const prompts = new Prompts(db);
  const core: Core = {
    ...foundation,
    hooks,
    events,
    executions: new Executions(db, events, hooks),
    history: new History(foundation),
    prompts,
    logs: new LogStore(db, settings.log_limit),
    secretStore: new SecretStore(db, cipher, prompts, settings),
    images: new Images(foundation),
    engineHealth: new EngineHealth(engine, log),
  };
  const withSandboxes = { ...core, sandboxes: new Sandboxes(core) };
  const resources = {
    ...withSandboxes,
    shapes: new Shapes({ ...core, mergedFiles: new MergedFiles(withSandboxes) }),
    standbys: new Standbys(withSandboxes),
    reporters: new Reporters(withSandboxes),
    clock: new Clock(core),
    diskMeter: new DiskMeter(withSandboxes),
    intake: new Intake(core),
    queue: new Queue(core),
    ledger: new LaunchLedger(core),
    capture: new LogCapture(core),
    capacityWaiters: new CapacityWaiters(core),
  };
  const services = {
    ...resources,
    warpPoller: new WarpPoller(resources),
    reports: new Reports(resources),
    workspaces: new Workspaces(resources),
    warmer: new Warmer(resources),
  };
  const finisher = new Finisher(services);
  const runners = new ExecutionRunners({
    ...services,
    launcher: new Launcher(services),
    supervisor: new Supervisor(services),
    finisher,
    stuck: new StuckExecutions({ ...services, finisher }),
  });
  const reconciler = new Reconciler({ ...services, runners });
  const diskGuard = new DiskGuard(services);
  return { ...services, scheduler: new Scheduler({ ...services, runners, reconciler, diskGuard }) };
}

import { createRequire } from 'node:module';
import type * as Otlp from '@opentelemetry/exporter-metrics-otlp-proto';
import type * as Prometheus from '@opentelemetry/exporter-prometheus';
import type * as Resources from '@opentelemetry/resources';
import type * as Sdk from '@opentelemetry/sdk-metrics';
import { VERSION } from '../config/version.js';
import type { Core } from '../runs/core.js';
import type { Standbys } from '../runs/sandboxes/standbys.js';
import type { Queue } from '../runs/scheduling/queue.js';
import type { RunEvent } from '../runs/store/events.js';
import { type Execution, FAILURE_REASONS, OUTCOMES, REPORT_STATES, type State } from '../runs/store/execution.js';

// The ES build of the exporter imports node:http, which loads Node's WebSocket client. The CommonJS build does not.
const require = createRequire(import.meta.url);
const { PrometheusExporter, PrometheusSerializer } = require('@opentelemetry/exporter-prometheus') as typeof Prometheus;
const { resourceFromAttributes } = require('@opentelemetry/resources') as typeof Resources;
const { MeterProvider, PeriodicExportingMetricReader } = require('@opentelemetry/sdk-metrics') as typeof Sdk;

const SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 900, 3600, 14_400];

/** The phase that an event ends, and when that phase began and ended. */
function phaseEndedBy(
  { type }: RunEvent,
  execution: Execution,
): [phase: string, from: number | null, to: number | null] | undefined {
  const { accepted_at, starting_at, running_at, reporting_at, finished_at } = execution;
  if (type === 'admitted') return ['queued', accepted_at, starting_at];
  if (type === 'launched') return ['starting', starting_at, running_at];
  if (type === 'ended') return ['running', running_at, reporting_at];
  return type === 'finished' ? ['reporting', reporting_at, finished_at] : undefined;
}

/** Pushes over OTLP as well, if OpenTelemetry's own variables ask for it. */
function otlpReaders(env: NodeJS.ProcessEnv): Sdk.IMetricReader[] {
  const endpoint = env.OTEL_EXPORTER_OTLP_METRICS_ENDPOINT ?? env.OTEL_EXPORTER_OTLP_ENDPOINT;
  if (!(env.OTEL_METRICS_EXPORTER ?? (endpoint ? 'otlp' : '')).includes('otlp')) return [];
  // Loaded only when asked for, since it is slow to load.
  const { OTLPMetricExporter } = require('@opentelemetry/exporter-metrics-otlp-proto') as typeof Otlp;
  const exportIntervalMillis = Number(env.OTEL_METRIC_EXPORT_INTERVAL) || 60_000;
  return [new PeriodicExportingMetricReader({ exporter: new OTLPMetricExporter(), exportIntervalMillis })];
}

interface Dependencies extends Pick<Core, 'executions' | 'events' | 'engineHealth' | 'logs'> {
  queue: Queue;
  standbys: Standbys;
}

export class Metrics {
  readonly #prometheus = new PrometheusExporter({ preventServerStart: true });
  readonly #provider: Sdk.MeterProvider;

  constructor(deps: Dependencies, env: NodeJS.ProcessEnv) {
    const resource = resourceFromAttributes({ 'service.name': 'oz-runtime', 'service.version': VERSION });
    this.#provider = new MeterProvider({ resource, readers: [this.#prometheus, ...otlpReaders(env)] });
    this.#addGauges(deps);
    this.#addCounters(deps);
  }

  /** In Prometheus's text format. */
  async text(): Promise<string> {
    const withoutScopeLabels = new PrometheusSerializer('', false, undefined, false, true);
    return withoutScopeLabels.serialize((await this.#prometheus.collect()).resourceMetrics);
  }

  close(): Promise<void> {
    return this.#provider.shutdown({ timeoutMillis: 1000 });
  }

  #addGauges({ executions, engineHealth, logs, queue, standbys }: Dependencies): void {
    const meter = this.#provider.getMeter('oz-runtime');
    const gauge = (name: string, description: string, read: () => number): void =>
      meter
        .createObservableGauge(`oz_runtime_${name}`, { description })
        .addCallback((result) => result.observe(read()));
    const oldest = (state: State, since: 'accepted_at' | 'reporting_at'): number => {
      const first = executions.oldestIn(state);
      return first ? (Date.now() - (first[since] ?? 0)) / 1000 : 0;
    };
    gauge('queue_depth', 'Executions in the queue.', () => executions.count('queued'));
    gauge('queue_oldest_seconds', 'How long the first in the queue has waited.', () => oldest('queued', 'accepted_at'));
    gauge('starting', 'Executions being launched.', () => executions.count('starting'));
    gauge('running', 'Agents running.', () => executions.count('running'));
    gauge('capacity', 'Agents that may run at once.', () => queue.capacity ?? 0);
    gauge('reports_owed', 'Executions that have ended and are not finished.', () => executions.count('reporting'));
    gauge('report_oldest_seconds', 'How long the first of those has been so.', () =>
      oldest('reporting', 'reporting_at'),
    );
    gauge('standbys', 'Sandboxes ready ahead of need.', () => standbys.count);
    gauge('engine_up', '1 while the engine answers.', () => Number(engineHealth.facts !== undefined));
    gauge('ready', '1 while the engine answers and the disk has room.', () => Number(queue.obstacles().length === 0));
    gauge('draining', '1 while launches are stopped on request.', () => Number(queue.draining));
    gauge('log_bytes', 'The size of all stored logs.', () => logs.totalBytes());
  }

  #addCounters({ executions, events }: Dependencies): void {
    const meter = this.#provider.getMeter('oz-runtime');
    // Each series starts at zero, so that its first increase can be seen.
    const counter = (
      name: string,
      description: string,
      label?: string,
      values: readonly string[] = [''],
    ): ((value?: unknown) => void) => {
      const made = meter.createCounter(`oz_runtime_${name}_total`, { description });
      const labelled = (value: unknown): Record<string, string> => (label ? { [label]: String(value) } : {});
      for (const value of values) made.add(0, labelled(value));
      return (value) => made.add(1, labelled(value));
    };
    const accepted = counter('accepted', 'Executions accepted.');
    const outcomes = counter('outcomes', 'Executions that ended.', 'outcome', OUTCOMES);
    const failures = counter('failures', 'Executions that failed or timed out.', 'reason', FAILURE_REASONS);
    const launches = counter('launches', 'Sandboxes given to executions.', 'standby', ['hit', 'miss']);
    const reports = counter('reports', 'Reports settled.', 'result', REPORT_STATES.slice(1));
    const unchecked = counter('images_unchecked', 'Cached images used because their registry was unavailable.');
    const phases = meter.createHistogram('oz_runtime_phase_seconds', {
      description: 'Time spent in each state.',
      advice: { explicitBucketBoundaries: SECONDS },
    });

    events.subscribe((event) => {
      const { type, detail } = event;
      if (type === 'accepted') return accepted();
      if (type === 'sandbox_assigned') return launches(detail.standby ? 'hit' : 'miss');
      if (type === 'reported') return reports(detail.result);
      if (type === 'image_unchecked') return unchecked();
      if (type === 'ended') outcomes(detail.outcome);
      if (type === 'ended' && detail.reason) failures(detail.reason);
      const [phase, from, to] = phaseEndedBy(event, executions.get(event.key)) ?? [];
      if (from && to) phases.record(Math.max(to - from, 0) / 1000, { phase });
    });
  }
}

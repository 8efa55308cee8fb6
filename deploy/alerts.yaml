# Prometheus alert rules. They expect the scrape job to be named oz-runtime.
groups:
  - name: oz-runtime
    rules:
      - alert: OzRuntimeDown
        expr: up{job="oz-runtime"} == 0 or absent(up{job="oz-runtime"})
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: oz-runtime does not answer
          description: Dispatches fail, and agents that end are not reported. Running agents go on. Read the server's log.

      - alert: OzRuntimeEngineDown
        expr: oz_runtime_engine_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} cannot reach its engine'
          description: Dispatches queue, and nothing is launched. Run `oz-runtime doctor`.

      - alert: OzRuntimeDiskLow
        expr: oz_runtime_ready == 0 and oz_runtime_engine_up == 1
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: '{{ $labels.instance }} is too short of disk to launch agents'
          description: Launches wait until `min_free_space` is free. `/readyz` says where.

      - alert: OzRuntimeQueueSlow
        expr: oz_runtime_queue_oldest_seconds > 900 and oz_runtime_draining == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: 'A run has waited {{ $value | humanizeDuration }} on {{ $labels.instance }}'
          description: Raise `max_runs`, or lower `idle_on_complete`, since idle agents hold slots.

      - alert: OzRuntimeLeftDraining
        expr: oz_runtime_draining == 1 and oz_runtime_queue_depth > 0
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has been drained for an hour with runs waiting'
          description: If the maintenance is over, undo the drain.

      - alert: OzRuntimeReportsOverdue
        expr: oz_runtime_report_oldest_seconds > 600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} has owed Warp a report for {{ $value | humanizeDuration }}'
          description: Until it arrives, that run takes no follow-up. Check the route to Warp, and the run's events.

      - alert: OzRuntimeReportsLost
        expr: increase(oz_runtime_reports_total{result="abandoned"}[1h]) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.instance }} gave up on a report'
          description: Warp may still show that run as open. Cancel it there.

      - alert: OzRuntimeLaunchesFailing
        expr: increase(oz_runtime_failures_total{reason=~"image_pull|sidecar_prep|container_create|container_start"}[15m]) >= 3
        labels: { severity: warning }
        annotations:
          summary: 'Runs on {{ $labels.instance }} fail to launch with {{ $labels.reason }}'
          description: '`oz-runtime show RUN` gives the cause and a hint.'

      - alert: OzRuntimeAgentsOutOfMemory
        expr: increase(oz_runtime_failures_total{reason="container_oom"}[1h]) >= 3
        labels: { severity: warning }
        annotations:
          summary: 'Agents on {{ $labels.instance }} are killed for want of memory'
          description: Raise `memory`, or give the image an entry in `sizes`.

      - alert: OzRuntimeMostRunsFailing
        expr: |
          sum without (outcome) (increase(oz_runtime_outcomes_total{outcome=~"failed|timed_out"}[1h])) >= 5
          and
          sum without (outcome) (increase(oz_runtime_outcomes_total{outcome=~"failed|timed_out"}[1h]))
            > sum without (outcome) (increase(oz_runtime_outcomes_total[1h])) / 2
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: 'Over half of the runs on {{ $labels.instance }} failed in the last hour'
          description: '`oz-runtime runs` lists them.'

      - alert: OzRuntimeRegistryUnavailable
        expr: increase(oz_runtime_images_unchecked_total[15m]) > 0
        for: 30m
        labels: { severity: info }
        annotations:
          summary: '{{ $labels.instance }} runs cached images that it cannot check'
          description: The registry is down or rate-limits, so images may be stale. Log in to it, or set `image_mappings`.

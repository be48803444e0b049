# Prometheus rules for gateways that are scraped as the job "vitrine".
groups:
  - name: vitrine
    rules:
      - alert: VitrineDown
        expr: up{job="vitrine"} == 0
        for: 2m
        labels: { severity: page }
        annotations:
          summary: The gateway cannot be scraped. Keep its data folder, which may hold spooled clicks.

      - alert: VitrineStoreDown
        expr: vitrine_store_up == 0
        for: 1m
        labels: { severity: page }
        annotations:
          summary: The store does not answer. Ads come from snapshots, and events are refused or spooled.

      - alert: VitrineEventsLost
        expr: increase(vitrine_events_total{fate="lost"}[10m]) > 0
        labels: { severity: page }
        annotations:
          summary: Pixels and clicks can be neither counted nor spooled. Free some disk, and do not restart.

      - alert: VitrineSpooling
        expr: increase(vitrine_events_total{fate="spooled"}[2m]) > 0
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Pixels and clicks keep going to the spool. The store is slow or full, or the disk is full.

      - alert: VitrineErrors
        expr: |
          sum by (instance, route) (rate(vitrine_request_duration_seconds_count{status=~"5.."}[5m]))
            / sum by (instance, route) (rate(vitrine_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: { severity: page }
        annotations:
          summary: Over 1% of a route's requests fail. The log says why.

      - alert: VitrineSlowSelect
        expr: |
          histogram_quantile(0.99, sum by (instance, le) (rate(vitrine_request_duration_seconds_bucket{route="POST /v1/select"}[5m]))) > 0.025
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: One select in a hundred takes over 25 ms. Check the CPU, and --snapshot-memory.

      # A campaign with no model always falls back, so this compares with the day before.
      - alert: VitrineBundlesFallBack
        expr: |
          sum(rate(vitrine_bundle_requests_total{source="fallback"}[10m])) / sum(rate(vitrine_bundle_requests_total[10m]))
            - (sum(rate(vitrine_bundle_requests_total{source="fallback"}[1d])) / sum(rate(vitrine_bundle_requests_total[1d]))) > 0.1
        for: 10m
        labels: { severity: ticket }
        annotations:
          summary: More bundles than usual come from the fallback. Their fallback_reason says why.

      - alert: VitrineEventsRejected
        expr: sum(rate(vitrine_events_total{fate=~"invalid|late|capped"}[30m])) / sum(rate(vitrine_events_total[30m])) > 0.05
        for: 30m
        labels: { severity: ticket }
        annotations:
          summary: Over 5% of events are invalid, late or capped. If capped, check --trusted-proxies.

      - alert: VitrineNoEvents
        expr: sum(increase(vitrine_events_total{fate="accepted"}[30m])) == 0 and sum(increase(vitrine_events_total{fate="accepted"}[30m] offset 1d)) > 100
        labels: { severity: ticket }
        annotations:
          summary: No event has counted for half an hour, though many did at this time yesterday.

# promtool test rules docker/alerts_test.yaml: nothing fires on a good day, and everything in the bad hour after it.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="vitrine"}', values: 1x1500 0x60 }
      - { series: vitrine_store_up, values: 1x1500 0x60 }
      - { series: 'vitrine_events_total{fate="accepted"}', values: 0+100x1500 150000x60 }
      - { series: 'vitrine_events_total{fate="capped"}', values: 0+1x1500 1500+100x60 }
      - { series: 'vitrine_events_total{fate="spooled"}', values: 0x1500 0+10x60 }
      - { series: 'vitrine_events_total{fate="lost"}', values: 0x1500 0+10x60 }
      - { series: 'vitrine_bundle_requests_total{source="model"}', values: 0+100x1500 150000x60 }
      - { series: 'vitrine_bundle_requests_total{source="fallback"}', values: 0+50x1500 75000+150x60 }
      - { series: 'vitrine_request_duration_seconds_count{route="POST /v1/events", status="200"}', values: 0+1000x1561 }
      - { series: 'vitrine_request_duration_seconds_count{route="POST /v1/events", status="503"}', values: 0+1x1500 1500+100x60 }
      - { series: 'vitrine_request_duration_seconds_bucket{route="POST /v1/select", le="0.01"}', values: 0+1000x1500 1500000+900x60 }
      - { series: 'vitrine_request_duration_seconds_bucket{route="POST /v1/select", le="0.06"}', values: 0+1000x1500 1500000+1000x60 }
      - { series: 'vitrine_request_duration_seconds_bucket{route="POST /v1/select", le="+Inf"}', values: 0+1000x1500 1500000+1000x60 }
    promql_expr_test:
      - expr: count_over_time(ALERTS[1d])
        eval_time: 25h
        exp_samples: []
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 26h
        exp_samples:
          - { labels: '{alertname="VitrineDown"}', value: 1 }
          - { labels: '{alertname="VitrineStoreDown"}', value: 1 }
          - { labels: '{alertname="VitrineEventsLost"}', value: 1 }
          - { labels: '{alertname="VitrineSpooling"}', value: 1 }
          - { labels: '{alertname="VitrineErrors"}', value: 1 }
          - { labels: '{alertname="VitrineSlowSelect"}', value: 1 }
          - { labels: '{alertname="VitrineBundlesFallBack"}', value: 1 }
          - { labels: '{alertname="VitrineEventsRejected"}', value: 1 }
          - { labels: '{alertname="VitrineNoEvents"}', value: 1 }

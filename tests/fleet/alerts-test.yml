# For 'promtool test rules'. Its clock begins at 0, and each series has a value for each minute.
rule_files: [../../integrations/alerts.yml]
tests:
  - name: each cause fires for its own cgroup, and none for a short or an old wait
    interval: 1m
    input_series:
      - {series: 'tracerd_cgroup_longest_wait_timestamp_seconds{instance="h", cgroup="/it''s $(x)", name="odd"}', values: 700.25+0x30}
      - {series: 'tracerd_cgroup_longest_wait_seconds{instance="h", cgroup="/it''s $(x)", name="odd"}', values: 0.2+0x30}
      - {series: 'tracerd_cgroup_longest_wait_timestamp_seconds{instance="h", cgroup="other", name="other"}', values: 800+0x30}
      - {series: 'tracerd_cgroup_longest_wait_seconds{instance="h", cgroup="other", name="other"}', values: 0.05+0x30}
      - {series: 'tracerd_cgroup_wait_cause_seconds_total{instance="h", cgroup="other", name="other", cause="neighbour"}', values: 0+30x30}
      - {series: 'tracerd_cgroup_wait_cause_seconds_total{instance="h", cgroup="other", name="other", cause="throttled"}', values: 0+3x30}
      - {series: 'tracerd_cgroup_wait_cause_seconds_total{instance="h", cgroup="/it''s $(x)", name="odd", cause="throttled"}', values: 0+12x30}
    promql_expr_test:
      - expr: count by (alertname, name) (ALERTS{alertstate="firing"})
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="TracerdLongWait", name="odd"}', value: 1}
          - {labels: '{alertname="TracerdThrottled", name="odd"}', value: 1}
          - {labels: '{alertname="TracerdNoisyNeighbour", name="other"}', value: 1}
      - {expr: ALERTS, eval_time: 28m, exp_samples: []}
    alert_rule_test:
      - alertname: TracerdLongWait
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h, cgroup: "/it's $(x)", name: odd}
            exp_annotations:
              summary: A thread of odd on h waited over 100ms for a CPU.
              description: |
                On that host, this names the culprit:
                  tracectl why --around @700.250 --cgroup '/it?s ??x?'
                And this keeps the evidence:
                  tracectl snapshot --around @700.250

  - name: blocked time fires by its reason, but not for a little, nor for a stopped process
    interval: 1m
    input_series:
      - {series: 'tracerd_cgroup_blocked_seconds_total{instance="h", cgroup="/db", name="db", reason="disk"}', values: 0+30x30}
      - {series: 'tracerd_cgroup_blocked_seconds_total{instance="h", cgroup="/db", name="db", reason="futex"}', values: 0+6x30}
      - {series: 'tracerd_cgroup_blocked_seconds_total{instance="h", cgroup="/db", name="db", reason="stopped"}', values: 0+60x30}
    alert_rule_test:
      - alertname: TracerdBlocked
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, instance: h, cgroup: /db, name: db, reason: disk}
            exp_annotations:
              summary: db on h is blocked (disk) for over 0.25s in each second.
              description: |
                On that host, this names the cause:
                  tracectl why --last 5min --cgroup '/db'

  - name: the daemon's own troubles, beside a host that has none
    interval: 1m
    input_series:
      - {series: 'tracerd_metrics_timestamp_seconds{instance="well"}', values: 0+60x40}
      - {series: 'tracerd_recording{instance="well"}', values: 1+0x40}
      - {series: 'tracerd_storage_failing{instance="well"}', values: 0+0x40}
      - {series: 'tracerd_last_loss_timestamp_seconds{instance="well"}', values: 0+0x40}
      - {series: 'tracerd_last_incident_timestamp_seconds{instance="well"}', values: 0+0x40}
      - {series: 'tracerd_history_budget_seconds{instance="well"}', values: 90000+0x40}
      - {series: 'tracerd_metrics_timestamp_seconds{instance="dead"}', values: 60+0x40}
      - {series: 'tracerd_recording{instance="paused"}', values: 0+0x40}
      - {series: 'tracerd_storage_failing{instance="full"}', values: 1+0x40}
      - {series: 'tracerd_last_loss_timestamp_seconds{instance="lossy"}', values: 2000+0x40}
      - {series: 'tracerd_history_budget_seconds{instance="small"}', values: 600+0x40}
    promql_expr_test:
      - expr: count by (alertname, instance) (ALERTS{alertstate="firing"})
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="TracerdSilent", instance="dead"}', value: 1}
          - {labels: '{alertname="TracerdNotRecording", instance="paused"}', value: 1}
          - {labels: '{alertname="TracerdNotRecording", instance="full"}', value: 1}
          - {labels: '{alertname="TracerdLosingEvents", instance="lossy"}', value: 1}
          - {labels: '{alertname="TracerdShortHistory", instance="small"}', value: 1}

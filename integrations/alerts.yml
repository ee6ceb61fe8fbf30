# Prometheus alert rules for tracerd's metrics. Set the thresholds to suit your services, and leave
# out the cgroups of batch jobs, which are meant to wait.
#
# The value of each alert about a moment is that moment's time, so that its text can name it. Any
# user may name a cgroup, so whatever a shell would act on becomes ?, which --cgroup matches to it.
groups:
  - name: tracerd
    rules:
      - alert: TracerdLongWait
        expr: |
          tracerd_cgroup_longest_wait_timestamp_seconds > time() - 600
            and tracerd_cgroup_longest_wait_seconds > 0.1
        labels:
          severity: warning
        annotations:
          summary: A thread of {{ $labels.name }} on {{ $labels.instance }} waited over 100ms for a CPU.
          description: &about_a_cgroup |
            On that host, this names the culprit:
              tracectl why --around @{{ printf "%.3f" $value }}{{ if ne $labels.cgroup "other" }} --cgroup '{{ reReplaceAll "[^\\pL\\pN_./:@ -]" "?" $labels.cgroup }}'{{ end }}
            And this keeps the evidence:
              tracectl snapshot --around @{{ printf "%.3f" $value }}

      - alert: TracerdNoisyNeighbour
        expr: |
          tracerd_cgroup_longest_wait_timestamp_seconds > time() - 600
            and ignoring (cause) rate(tracerd_cgroup_wait_cause_seconds_total{cause="neighbour"}[5m]) > 0.25
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} waits behind other cgroups for over 0.25s in each second."
          description: *about_a_cgroup

      - alert: TracerdThrottled
        expr: |
          tracerd_cgroup_longest_wait_timestamp_seconds > time() - 600
            and ignoring (cause) rate(tracerd_cgroup_wait_cause_seconds_total{cause="throttled"}[5m]) > 0.1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} waits for its CPU quota for over 0.1s in each second."
          description: *about_a_cgroup

      - alert: TracerdBlocked
        expr: rate(tracerd_cgroup_blocked_seconds_total{reason!="stopped"}[5m]) > 0.25
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.name }} on {{ $labels.instance }} is blocked ({{ $labels.reason }}) for over 0.25s in each second."
          description: |
            On that host, this names the cause:
              tracectl why --last 5min{{ if ne $labels.cgroup "other" }} --cgroup '{{ reReplaceAll "[^\\pL\\pN_./:@ -]" "?" $labels.cgroup }}'{{ end }}

      - alert: TracerdIncident
        expr: tracerd_last_incident_timestamp_seconds > time() - 600
        labels:
          severity: warning
        annotations:
          summary: A trigger on {{ $labels.instance }} saved an incident.
          description: |
            On that host, this lists its file:
              tracectl list --incidents
            And this cuts out more of the time around it:
              tracectl snapshot --around @{{ printf "%.3f" $value }} --window 1min

      - alert: TracerdLosingEvents
        expr: tracerd_last_loss_timestamp_seconds > time() - 600
        labels:
          severity: info
        annotations:
          summary: tracerd on {{ $labels.instance }} lost events.
          description: |
            On that host, this shows the gaps and their reasons:
              tracectl snapshot --around @{{ printf "%.3f" $value }} --window 1min -o - | tracectl info -

      - alert: TracerdSilent
        expr: tracerd_metrics_timestamp_seconds < time() - 300
        labels:
          severity: warning
        annotations:
          summary: tracerd on {{ $labels.instance }} has stopped writing its metrics.
          description: |
            On that host, run 'tracectl doctor'. This keeps what it saw last:
              tracectl snapshot --around @{{ printf "%.3f" $value }} --window 1min --dir /var/lib/tracerd

      - alert: TracerdNotRecording
        expr: tracerd_recording == 0 or tracerd_storage_failing == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: tracerd on {{ $labels.instance }} is paused, or cannot write its files.
          description: On that host, 'tracectl status' says which, and why.

      - alert: TracerdShortHistory
        expr: tracerd_history_budget_seconds < 2 * 3600
        for: 30m
        labels:
          severity: info
        annotations:
          summary: tracerd on {{ $labels.instance }} has room for only {{ humanizeDuration $value }} of history.
          description: Raise MaxDisk= in /etc/tracerd.conf, or free some space on the disk.

# Each alert has an entry in docs/monitoring.md, and a test in alerts.test.yml.
groups:
  - name: tagsim-workers
    rules:
      # Discovery drops a worker that is gone, so there may be no `up` series at all.
      - alert: TagsimDown
        expr: absent(up{job="tagsim"} == 1)
        for: 2m
        labels: { severity: critical, job: tagsim }
        annotations:
          summary: No worker answers.

      - alert: TagsimWorkerUnavailable
        expr: up{job="tagsim"} == 0 or tagsim_ready == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} is not taking documents."

      - alert: TagsimWorkerReconnecting
        expr: increase(tagsim_reconnects_total[10m]) > 3
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} keeps losing its transactions or its broker."

  - name: tagsim-stream
    rules:
      - alert: TagsimStalled
        expr: >
          tagsim_lag_seconds > 60
          and sum without (outcome) (rate(tagsim_documents_total[2m])) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} has records waiting, and commits none."

      # A backlog that shrinks is no emergency. The averages smooth over batches and rebalances.
      - alert: TagsimLagRising
        expr: >
          max by (job) (tagsim_lag_seconds) > 60
          and sum by (job) (avg_over_time(tagsim_lag_records[5m]))
            > sum by (job) (avg_over_time(tagsim_lag_records[5m] offset 5m))
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Documents arrive faster than the workers take them.

      - alert: TagsimRejectingRecords
        expr: >
          sum by (job) (rate(tagsim_documents_total{outcome="rejected"}[5m]))
          / sum by (job) (rate(tagsim_documents_total[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the records are rejected."

  - name: tagsim-learning
    rules:
      - alert: TagsimNoLearner
        expr: sum by (job) (tagsim_learner) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No worker learns, so the clusters stand still.

      # An idle stream's model is old, and rightly so.
      - alert: TagsimModelStale
        expr: >
          time() - tagsim_model_timestamp_seconds > 600
          and on (job) tagsim_unsmoothed_documents > 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.instance }} assigns with an old model, although there is news."

      - alert: TagsimSmoothingFailing
        expr: sum by (job) (increase(tagsim_smoothings_total{result="failed"}[10m])) > 2
        labels: { severity: warning }
        annotations:
          summary: Making a model keeps failing.

      - alert: TagsimLearnerSampling
        expr: min by (job) (tagsim_pair_sample_ratio) < 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "The learner counts the pairs of {{ $value | humanizePercentage }} of the documents."

      - alert: TagsimSnapshotOverdue
        expr: max by (job) (tagsim_journal_ratio) > 2
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: The journal keeps growing, so a recovery would be slow.

      - alert: TagsimManyUnassigned
        expr: >
          sum by (job) (rate(tagsim_documents_total{outcome="unassigned"}[15m]))
          / sum by (job) (rate(tagsim_documents_total{outcome=~"assigned|unassigned"}[15m])) > 0.3
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "{{ $value | humanizePercentage }} of the documents fit no cluster."

      - alert: TagsimOneClusterDominates
        expr: >
          max by (job) (tagsim_largest_cluster_ratio) > 0.8
          and max by (job) (tagsim_live_documents) > 1000
        for: 30m
        labels: { severity: info }
        annotations:
          summary: "One cluster holds {{ $value | humanizePercentage }} of the weight."

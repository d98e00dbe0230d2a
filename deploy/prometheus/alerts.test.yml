# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]

tests:
  - name: one worker is enough, and workers that vanish count as down
    interval: 1m
    input_series:
      - series: up{job="tagsim", instance="a"}
        values: 0x9 stale
      - series: up{job="tagsim", instance="b"}
        values: 1x9 stale
    alert_rule_test:
      - { alertname: TagsimDown, eval_time: 9m, exp_alerts: [] }
      - alertname: TagsimDown
        eval_time: 13m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: critical }
            exp_annotations:
              summary: No worker answers.

  - name: a rebalance passes, and a silent or unready worker does not
    interval: 1m
    input_series:
      - series: up{job="tagsim", instance="a"}
        values: 0x10
      - series: tagsim_ready{job="tagsim", instance="b"}
        values: 0x10
      - series: tagsim_ready{job="tagsim", instance="c"}
        values: 1 1 0 0 1x6
    alert_rule_test:
      - { alertname: TagsimWorkerUnavailable, eval_time: 3m, exp_alerts: [] }
      - alertname: TagsimWorkerUnavailable
        eval_time: 6m
        exp_alerts:
          - exp_labels: { job: tagsim, instance: a, severity: warning }
            exp_annotations:
              summary: a is not taking documents.
          - exp_labels: { job: tagsim, instance: b, severity: warning }
            exp_annotations:
              summary: b is not taking documents.

  - name: one reconnect passes, and one a minute does not
    interval: 1m
    input_series:
      - series: tagsim_reconnects_total{job="tagsim", instance="a"}
        values: 0+1x15
      - series: tagsim_reconnects_total{job="tagsim", instance="b"}
        values: 0x5 1x10
    alert_rule_test:
      - alertname: TagsimWorkerReconnecting
        eval_time: 14m
        exp_alerts:
          - exp_labels: { job: tagsim, instance: a, severity: warning }
            exp_annotations:
              summary: a keeps losing its transactions or its broker.

  - name: a worker that is idle, or behind but working, has not stalled
    interval: 1m
    input_series:
      - series: tagsim_lag_seconds{job="tagsim", instance="a"}
        values: 0+60x10
      - series: tagsim_documents_total{job="tagsim", instance="a", outcome="assigned"}
        values: 50x10
      - series: tagsim_lag_seconds{job="tagsim", instance="b"}
        values: 0x10
      - series: tagsim_documents_total{job="tagsim", instance="b", outcome="assigned"}
        values: 50x10
      - series: tagsim_lag_seconds{job="tagsim", instance="c"}
        values: 900x10
      - series: tagsim_documents_total{job="tagsim", instance="c", outcome="assigned"}
        values: 0+50x10
    alert_rule_test:
      - alertname: TagsimStalled
        eval_time: 10m
        exp_alerts:
          - exp_labels: { job: tagsim, instance: a, severity: critical }
            exp_annotations:
              summary: a has records waiting, and commits none.

  - name: lag must keep rising for a quarter of an hour, and clears as the backlog shrinks
    interval: 1m
    input_series:
      - series: tagsim_lag_seconds{job="tagsim", instance="a"}
        values: 300x45
      - series: tagsim_lag_records{job="tagsim", instance="a"}
        values: 0+1000x30 29000-1000x15
    alert_rule_test:
      - { alertname: TagsimLagRising, eval_time: 15m, exp_alerts: [] }
      - alertname: TagsimLagRising
        eval_time: 25m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: warning }
            exp_annotations:
              summary: Documents arrive faster than the workers take them.
      - { alertname: TagsimLagRising, eval_time: 44m, exp_alerts: [] }

  - name: rejections are a share of all workers' records
    interval: 1m
    input_series:
      - series: tagsim_documents_total{job="tagsim", instance="a", outcome="rejected"}
        values: 0+1x20 30+10x20
      - series: tagsim_documents_total{job="tagsim", instance="b", outcome="assigned"}
        values: 0+90x41
    alert_rule_test:
      - { alertname: TagsimRejectingRecords, eval_time: 19m, exp_alerts: [] }
      - alertname: TagsimRejectingRecords
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: warning }
            exp_annotations:
              summary: 10% of the records are rejected.

  - name: a failover passes, and a vacancy does not
    interval: 1m
    input_series:
      - series: tagsim_learner{job="tagsim", instance="a"}
        values: 1 1 0x20
      - series: tagsim_learner{job="tagsim", instance="b"}
        values: 0x3 1x6 0x10
    alert_rule_test:
      - { alertname: TagsimNoLearner, eval_time: 3m, exp_alerts: [] }
      - { alertname: TagsimNoLearner, eval_time: 10m, exp_alerts: [] }
      - alertname: TagsimNoLearner
        eval_time: 18m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: critical }
            exp_annotations:
              summary: No worker learns, so the clusters stand still.

  - name: a follower's old model matters only once there is news
    interval: 1m
    input_series:
      - series: tagsim_unsmoothed_documents{job="tagsim", instance="a"}
        values: 0x20 40x10
      - series: tagsim_model_timestamp_seconds{job="tagsim", instance="a"}
        values: 0+60x30
      - series: tagsim_model_timestamp_seconds{job="tagsim", instance="b"}
        values: 0x30
    alert_rule_test:
      - { alertname: TagsimModelStale, eval_time: 20m, exp_alerts: [] }
      - alertname: TagsimModelStale
        eval_time: 28m
        exp_alerts:
          - exp_labels: { job: tagsim, instance: b, severity: warning }
            exp_annotations:
              summary: b assigns with an old model, although there is news.

  - name: one failed smoothing passes
    interval: 1m
    input_series:
      - series: tagsim_smoothings_total{job="tagsim", instance="a", result="failed"}
        values: 0x5 1x10 2+5x5
      - series: tagsim_smoothings_total{job="tagsim", instance="a", result="succeeded"}
        values: 0+2x22
    alert_rule_test:
      - { alertname: TagsimSmoothingFailing, eval_time: 12m, exp_alerts: [] }
      - alertname: TagsimSmoothingFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: warning }
            exp_annotations:
              summary: Making a model keeps failing.

  - name: a learner that samples for long
    interval: 1m
    input_series:
      - series: tagsim_pair_sample_ratio{job="tagsim", instance="a"}
        values: 1x20 0.25x20
    alert_rule_test:
      - { alertname: TagsimLearnerSampling, eval_time: 30m, exp_alerts: [] }
      - alertname: TagsimLearnerSampling
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: warning }
            exp_annotations:
              summary: The learner counts the pairs of 25% of the documents.

  - name: a journal that no snapshot trims
    interval: 1m
    input_series:
      - series: tagsim_journal_ratio{job="tagsim", instance="a"}
        values: 0.9x20 3x20
    alert_rule_test:
      - { alertname: TagsimSnapshotOverdue, eval_time: 30m, exp_alerts: [] }
      - alertname: TagsimSnapshotOverdue
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: warning }
            exp_annotations:
              summary: The journal keeps growing, so a recovery would be slow.

  - name: deletions do not hide unassigned documents
    interval: 1m
    input_series:
      - series: tagsim_documents_total{job="tagsim", instance="a", outcome="unassigned"}
        values: 0+40x40
      - series: tagsim_documents_total{job="tagsim", instance="a", outcome="assigned"}
        values: 0+60x40
      - series: tagsim_documents_total{job="tagsim", instance="a", outcome="deleted"}
        values: 0+900x40
    alert_rule_test:
      - { alertname: TagsimManyUnassigned, eval_time: 20m, exp_alerts: [] }
      - alertname: TagsimManyUnassigned
        eval_time: 40m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: info }
            exp_annotations:
              summary: 40% of the documents fit no cluster.

  - name: a young corpus may have one cluster
    interval: 1m
    input_series:
      - series: tagsim_largest_cluster_ratio{job="tagsim", instance="a"}
        values: 0.9x80
      - series: tagsim_live_documents{job="tagsim", instance="a"}
        values: 200x40 5000x40
    alert_rule_test:
      - { alertname: TagsimOneClusterDominates, eval_time: 40m, exp_alerts: [] }
      - alertname: TagsimOneClusterDominates
        eval_time: 75m
        exp_alerts:
          - exp_labels: { job: tagsim, severity: info }
            exp_annotations:
              summary: One cluster holds 90% of the weight.

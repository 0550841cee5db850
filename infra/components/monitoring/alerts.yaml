# A plain Prometheus rule file. After a change, `make rules` copies it into prometheus-rule.yaml.
groups:
  - name: relnet-serving
    rules:
      - alert: RelnetNoReadyReplica
        expr: max by (namespace, job) (relnet_ready) == 0 or absent(relnet_ready)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica can answer.
          action: Read a replica's log, which says what it waits for. With no pod, see the Deployment's events.

      # TorchServe's counts, since the handler sees neither a full queue nor a dead worker. But a
      # failure inside an array is a 200 to TorchServe.
      - alert: RelnetErrors
        expr: |
          sum by (namespace, job) (rate(relnet_frontend_requests_total{status="5xx"}[5m]))
            / sum by (namespace, job) (rate(relnet_frontend_requests_total[5m])) > 0.01
          or sum by (namespace, job) (rate(relnet_entry_failures_total[5m]))
            / sum by (namespace, job) (rate(relnet_requests_total[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests get a 5xx.
          action: If queues are full, add replicas. Otherwise read the log, and roll back a task whose model fails.

      # What TorchServe failed and the handler did not. One burst, as from a dead worker, is too short.
      - alert: RelnetRefusingRequests
        expr: |
          sum by (namespace, job) (increase(relnet_frontend_requests_total{status="5xx"}[5m]))
            - (
              sum by (namespace, job) (increase(relnet_requests_total{status=~"5.."}[5m]))
                or 0 * max by (namespace, job) (relnet_ready)
            ) + (
              sum by (namespace, job) (increase(relnet_entry_failures_total[5m]))
                or 0 * max by (namespace, job) (relnet_ready)
            ) > 10
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: Requests are turned away before they reach a model.
          action: Add replicas, or raise the autoscaler's maximum. If workers are dying, raise the memory limit.

      - alert: RelnetLongQueue
        expr: |
          sum by (namespace, job) (rate(relnet_frontend_queue_seconds_total[5m]))
            / sum by (namespace, job) (rate(relnet_frontend_requests_total[5m])) > 0.1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests wait over 100 ms for a worker, on average.
          action: Add replicas, and check that clients spread their connections over all of them.

      - alert: RelnetSlowAnswers
        expr: |
          histogram_quantile(0.99,
            sum by (namespace, job, le) (rate(relnet_request_duration_seconds_bucket[5m]))
          ) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: One request in a hundred spends over 500 ms in the handler.
          action: Look for a starved CPU or very long stories, and give a slow task replicas of its own.

      - alert: RelnetHistoryLagging
        expr: max by (namespace, job, task) (relnet_history_lag_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A history of {{ $labels.task }} has not been read to its end for over two minutes.
          action: Read the log for an outage or a refused read. Otherwise give the replica more CPU, or rotate the log.

      # Your own alerts on relnet_answer are silent while it is absent.
      - alert: RelnetWatchedAnswerAbsent
        expr: max by (namespace, job, name) (relnet_answer_present) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The watched question {{ $labels.name }} has no answer on any replica.
          action: Read the log's line about that watch. Reword the question as it was taught, or mend the history.

      - alert: RelnetWatchFileRefused
        expr: max by (namespace, job) (relnet_watch_file_refused) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The file of watched questions is bad. The earlier ones go on, but a new replica cannot start.
          action: Fix the fault that the log names.

  - name: relnet-models
    rules:
      - alert: RelnetSyncFailing
        expr: time() - min by (namespace, job) (relnet_last_sync_timestamp_seconds) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A replica cannot follow the store. It serves what it has, and new replicas cannot start.
          action: Fix the cause in its "sync failed" log line, and restart no pods until then.

      - alert: RelnetModelNotLoaded
        expr: max by (namespace, job, task) (relnet_model_stale) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The current version of {{ $labels.task }} is not being served.
          action: Read the "refused" log line. Run relnet rollback, or upgrade the servers for a newer format.

      # Against the day before, since some tasks always have new names. A long story is no fault:
      # if the sentences chosen from it may lack the answer, its score is low.
      - alert: RelnetInputDrift
        expr: |
          sum by (namespace, job, task, signal) (increase(relnet_drift_total{signal!="truncated"}[1h]))
            / ignoring (signal) group_left ()
              (sum by (namespace, job, task) (increase(relnet_requests_total{status="200"}[1h])) > 100)
          - sum by (namespace, job, task, signal) (increase(relnet_drift_total[1d] offset 1h))
            / ignoring (signal) group_left ()
              (sum by (namespace, job, task) (increase(relnet_requests_total{status="200"}[1d] offset 1h)) > 100)
          > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The share of {{ $labels.task }}'s answers with {{ $labels.signal }} is up by over 20 points.
          action: Find out what clients have changed, add such stories to the data, and train again.

      # Against the model's own validation, since some tasks are harder than others.
      - alert: RelnetLowScores
        expr: |
          (
            sum by (namespace, job, task, signal) (increase(relnet_drift_total{signal=~"low_score|unsure"}[1h]))
              - sum by (namespace, job, task, signal) (increase(relnet_expected_drift_total[1h]))
          ) / ignoring (signal) group_left ()
            (sum by (namespace, job, task) (increase(relnet_requests_total{status="200"}[1h])) > 100)
          > 0.2
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The share of {{ $labels.task }}'s answers that are {{ $labels.signal }} is over 20 points above validation's.
          action: See which of relnet_doubts_total has risen, and roll back if this began with a new version.

  - name: relnet-training
    rules:
      - alert: RelnetTrainingCannotStart
        expr: max by (namespace, shard) (relnet_train_start_status) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The last run of shard {{ $labels.shard }} found no GPU, or could not list its data.
          action: Fix the cause in the Job's log, and make a new Job from the CronJob.

      - alert: RelnetTrainingFailed
        expr: max by (namespace, task) (relnet_train_exit_status) > 0
        for: 30m  # Time for a retry.
        labels: {severity: warning}
        annotations:
          summary: The last run of {{ $labels.task }} ended with status {{ $value }}.
          action: Read the Job's log. Status 2 is bad data, 3 a model that the gate refused, and 1 any other fault.

      - alert: RelnetModelNotPromoted
        expr: max by (namespace, task) (relnet_train_promoted + relnet_train_exit_status) == 0
        for: 1d
        labels: {severity: info}
        annotations:
          summary: Runs of {{ $labels.task }} succeed, but their model does not go live.
          action: A rollback may still hold it. See relnet list --history, and promote the version that you want.

      # A day, and the Job's deadline.
      - alert: RelnetTrainingOverdue
        expr: time() - max by (namespace, task) (relnet_train_last_success_timestamp_seconds) > 30 * 3600
        labels: {severity: warning}
        annotations:
          summary: No run of {{ $labels.task }} has succeeded for 30 hours.
          action: Look for a failed Job or a pod that waits for a GPU. Delete a retired task from the Pushgateway.

      - alert: RelnetTrainingNeverReported
        expr: absent(relnet_train_last_success_timestamp_seconds)
        for: 30h
        labels: {severity: warning}
        annotations:
          summary: No success of any task is on record.
          action: Check that the CronJob runs, that it reaches the Pushgateway, and that Prometheus scrapes that.

# promtool test rules alerts_test.yaml
#
# Each case lists every alert that is firing, so it also shows which ones stay quiet. Series have a
# sample a minute.
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - name: A busy fleet that is well, with a task whose stories have always been long and hard
    interval: 1m
    input_series:
      - &ready {series: 'relnet_ready{instance="a"}', values: 1x2000}
      - {series: 'relnet_ready{instance="starting"}', values: 0x200}
      - &replies {series: 'relnet_frontend_requests_total{status="2xx"}', values: 0+6000x200}
      - {series: 'relnet_frontend_requests_total{status="4xx"}', values: 0+600x200}
      - {series: 'relnet_frontend_requests_total{status="5xx"}', values: 0x100 64x100}
      - {series: relnet_frontend_queue_seconds_total, values: 0+300x200}
      - {series: 'relnet_request_duration_seconds_bucket{le="0.25"}', values: 0+5990x200}
      - {series: 'relnet_request_duration_seconds_bucket{le="10"}', values: 0+6000x200}
      - {series: 'relnet_request_duration_seconds_bucket{le="+Inf"}', values: 0+6000x200}
      - &answers {series: 'relnet_requests_total{task="qa3", status="200"}', values: 0+6000x200}
      - {series: 'relnet_drift_total{task="qa3", signal="unknown_words"}', values: 0+3000x200}
      - {series: 'relnet_drift_total{task="qa3", signal="truncated"}', values: 0x130 0+6000x70}
      - {series: 'relnet_drift_total{task="qa3", signal="low_score"}', values: 0+60x200}
      - {series: 'relnet_drift_total{task="qa3", signal="unsure"}', values: 0+3000x200}
      - {series: 'relnet_expected_drift_total{task="qa3", signal="unsure"}', values: 0+2700x200}
      - {series: relnet_last_sync_timestamp_seconds, values: 0+60x200}
      - {series: 'relnet_model_stale{task="qa3"}', values: 0x100 1 0x100}
      - {series: 'relnet_train_exit_status{task="qa3"}', values: 0x90 1x20 0x90}
      - {series: 'relnet_train_last_success_timestamp_seconds{task="qa3"}', values: 0x200}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[200m])
        eval_time: 200m
        exp_samples: []

  - name: Every replica is unready, and then there is none
    interval: 1m
    input_series:
      - {series: 'relnet_ready{job="relnet"}', values: 1 0x5 stale}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, task) (ALERTS{alertstate="firing"})', eval_time: 2m}
      - expr: *firing
        eval_time: 4m
        exp_samples: &no-replica [{labels: '{alertname="RelnetNoReadyReplica"}', value: 1}]
      - {expr: *firing, eval_time: 15m, exp_samples: *no-replica}

  - name: A model fails, which is no overload
    interval: 1m
    input_series:
      - *ready
      - *replies
      - {series: 'relnet_frontend_requests_total{status="5xx"}', values: 0+100x20}
      - {series: 'relnet_requests_total{task="qa3", status="500"}', values: 0+100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="RelnetErrors"}', value: 1}]

  - name: A model fails inside arrays, which hides no refused request
    interval: 1m
    input_series:
      - *ready
      - *replies
      - *answers
      - {series: 'relnet_frontend_requests_total{status="5xx"}', values: 0+20x20}
      - {series: 'relnet_requests_total{task="qa3", status="500"}', values: 0+100x20}
      - {series: 'relnet_entry_failures_total{task="qa3"}', values: 0+100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="RelnetErrors"}', value: 1}
          - {labels: '{alertname="RelnetRefusingRequests"}', value: 1}

  - name: The queue is full, which the handler never sees
    interval: 1m
    input_series:
      - *ready
      - *replies
      - {series: 'relnet_frontend_requests_total{status="5xx"}', values: 0+20x20}
      - {series: relnet_frontend_queue_seconds_total, values: 0+1800x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="RelnetRefusingRequests"}', value: 1}
          - {labels: '{alertname="RelnetLongQueue"}', value: 1}

  - name: One answer in twenty is slow
    interval: 1m
    input_series:
      - *ready
      - {series: 'relnet_request_duration_seconds_bucket{le="0.5"}', values: 0+95x20}
      - {series: 'relnet_request_duration_seconds_bucket{le="1"}', values: 0+100x20}
      - {series: 'relnet_request_duration_seconds_bucket{le="+Inf"}', values: 0+100x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="RelnetSlowAnswers"}', value: 1}]

  - name: One replica of two has lost the store, and one refuses an archive
    interval: 1m
    input_series:
      - *ready
      - {series: 'relnet_last_sync_timestamp_seconds{instance="a"}', values: 0+60x20}
      - {series: 'relnet_last_sync_timestamp_seconds{instance="b"}', values: 60x20}
      - {series: 'relnet_model_stale{instance="a", task="qa3"}', values: 1x20}
      - {series: 'relnet_model_stale{instance="b", task="qa3"}', values: 0x20}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="RelnetSyncFailing"}', value: 1}
          - {labels: '{alertname="RelnetModelNotLoaded", task="qa3"}', value: 1}

  - name: Unknown words begin to come, and a task with a few requests is not judged
    interval: 1m
    input_series:
      - *ready
      - *answers
      - {series: 'relnet_drift_total{task="qa3", signal="unknown_words"}', values: 0x140 0+4000x60}
      - {series: 'relnet_requests_total{task="qa1", status="200"}', values: 0+1x200}
      - {series: 'relnet_drift_total{task="qa1", signal="low_score"}', values: 0x140 0+1x60}
    promql_expr_test:
      - expr: *firing
        eval_time: 200m
        exp_samples: [{labels: '{alertname="RelnetInputDrift", task="qa3"}', value: 1}]

  - name: A model is unsure from its first day
    interval: 1m
    input_series:
      - *ready
      - *answers
      - {series: 'relnet_drift_total{task="qa3", signal="low_score"}', values: 0+2000x200}
      - {series: 'relnet_expected_drift_total{task="qa3", signal="low_score"}', values: 0+60x200}
    promql_expr_test:
      - expr: *firing
        eval_time: 30m
        exp_samples: [{labels: '{alertname="RelnetLowScores", task="qa3"}', value: 1}]

  - name: One task's models are refused, night after night
    interval: 1m
    input_series:
      - *ready
      - {series: 'relnet_train_exit_status{task="qa3"}', values: 0x1440 3x560}
      - {series: 'relnet_train_last_success_timestamp_seconds{task="qa3"}', values: 0x2000}
      - {series: 'relnet_train_last_success_timestamp_seconds{task="qa1"}', values: 0x1440 86400x560}
    promql_expr_test:
      - expr: *firing
        eval_time: 29h
        exp_samples: [&failed {labels: '{alertname="RelnetTrainingFailed", task="qa3"}', value: 1}]
      - expr: *firing
        eval_time: 31h
        exp_samples: [*failed, {labels: '{alertname="RelnetTrainingOverdue", task="qa3"}', value: 1}]

  - name: A hold is forgotten, and then the GPU goes
    interval: 1m
    input_series:
      - *ready
      - {series: 'relnet_train_promoted{task="qa1"}', values: 0x2000}
      - {series: 'relnet_train_exit_status{task="qa1"}', values: 0x2000}
      - {series: 'relnet_train_start_status{shard="0"}', values: 0x1440 2x560}
    promql_expr_test:
      - {expr: *firing, eval_time: 23h}
      - expr: *firing
        eval_time: 25h
        exp_samples:
          - {labels: '{alertname="RelnetModelNotPromoted", task="qa1"}', value: 1}
          - {labels: '{alertname="RelnetTrainingCannotStart"}', value: 1}

  - name: One history is slow to load, and another's store goes down
    interval: 1m
    input_series:
      - *ready
      - {series: 'relnet_history_lag_seconds{task="qa1"}', values: 0+60x4 1x30}
      - {series: 'relnet_history_lag_seconds{task="qa3"}', values: 10x10 10+60x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 20m
        exp_samples: [{labels: '{alertname="RelnetHistoryLagging", task="qa3"}', value: 1}]

  - name: One watched answer is absent for good, another on one replica, and then the file goes bad
    interval: 1m
    input_series:
      - *ready
      - {series: 'relnet_answer_present{name="gone"}', values: 1x4 0x30}
      - {series: 'relnet_answer_present{name="kept", instance="a"}', values: 0x34}
      - {series: 'relnet_answer_present{name="kept", instance="b"}', values: 1x34}
      - {series: relnet_watch_file_refused, values: 0x9 1x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 8m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="RelnetWatchedAnswerAbsent"}', value: 1}
          - {labels: '{alertname="RelnetWatchFileRefused"}', value: 1}

  - name: Training has never reported
    interval: 1m
    input_series: [*ready]
    promql_expr_test:
      - {expr: *firing, eval_time: 29h}
      - expr: *firing
        eval_time: 31h
        exp_samples: [{labels: '{alertname="RelnetTrainingNeverReported"}', value: 1}]

# What TorchServe counts, for frontend.py to pass on. Each further metric costs time in every request.
dimensions:
  - &level "Level"
  - &hostname "Hostname"
ts_metrics:
  counter:
    - {name: Requests2XX, unit: Count, dimensions: [*level, *hostname]}
    - {name: Requests4XX, unit: Count, dimensions: [*level, *hostname]}
    - {name: Requests5XX, unit: Count, dimensions: [*level, *hostname]}
    - {name: ts_queue_latency_microseconds, unit: Microseconds, dimensions: [model_name, model_version, hostname]}
# Workers do not start if this is empty.
model_metrics:
  gauge:
    - {name: PredictionTime, unit: ms, dimensions: [ModelName, *level]}

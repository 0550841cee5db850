# An outside S3, and training on GPUs. Set the bucket and the two images; docs/deploy.md has the rest.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: relnet
resources:
  - ../../base
components:
  # - ../../components/monitoring
  # - ../../components/ingress
  # - ../../components/api-keys
  # - ../../components/histories
  # - ../../components/watch

images:
  - {name: relnet-train, newName: registry.example.com/relnet-train, newTag: 0.2.0}
  - {name: relnet-serve, newName: registry.example.com/relnet-serve, newTag: 0.2.0}

configMapGenerator:
  - name: relnet-store
    behavior: merge
    literals:
      - BUCKET=my-bucket
      - AWS_REGION=us-east-1
      # - AWS_ENDPOINT_URL=https://s3.example.com
  - name: relnet-train
    behavior: merge
    literals:
      - RELNET_DEVICE=cuda  # With no usable GPU, fail and say why.
      - RELNET_MIN_ACCURACY=0.9  # A task's first model has no other to be compared with.

patches:
  - path: gpu.yaml

replacements:
  - source: {kind: CronJob, fieldPath: spec.jobTemplate.spec.completions}
    targets:
      - select: {kind: CronJob}
        fieldPaths:
          - spec.jobTemplate.spec.parallelism
          - spec.jobTemplate.spec.template.spec.containers.0.env.[name=RELNET_SHARD_COUNT].value

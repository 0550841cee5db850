# For kind or minikube: MinIO in the cluster, training on the CPU, and keys that are no secret.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: relnet-local
resources:
  - ../../base
  - minio.yaml
components:
  # - ../../components/monitoring

images:
  - {name: relnet-train, newName: localhost/relnet-serve, newTag: 0.2.0}  # It has CPU torch.
  - {name: relnet-serve, newName: localhost/relnet-serve, newTag: 0.2.0}

configMapGenerator:
  - name: relnet-store
    behavior: merge
    literals: [BUCKET=relnet, AWS_ENDPOINT_URL=http://minio:9000]
  - name: relnet-train
    behavior: merge
    literals: [RELNET_DEVICE=cpu]

secretGenerator:
  - {name: relnet-train-keys, envs: [keys.env]}
  - {name: relnet-serve-keys, envs: [keys.env]}

patches:
  - target: {kind: HorizontalPodAutoscaler}
    patch: |
      - {op: replace, path: /spec/minReplicas, value: 1}
      - {op: replace, path: /spec/maxReplicas, value: 2}
  - target: {kind: Deployment, name: relnet-serve}
    patch: |
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/cpu, value: 500m}

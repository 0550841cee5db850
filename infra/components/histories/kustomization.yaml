# Requests may name the logs under histories/ in the bucket. It needs the `api-keys` component, and
# infra/policies/server-histories.json.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

configMapGenerator:
  - name: relnet-serve
    behavior: merge
    literals: [RELNET_HISTORY_MEMORY_MIB=2048]  # It is added to both amounts of memory below.

patches:
  - target: {kind: Deployment, name: relnet-serve}
    patch: |
      - op: add
        path: /spec/template/spec/containers/0/env/-
        value: {name: RELNET_HISTORIES, value: s3://$(BUCKET)/histories}
      - {op: replace, path: /spec/template/spec/containers/0/resources/requests/memory, value: 2688Mi}
      - {op: replace, path: /spec/template/spec/containers/0/resources/limits/memory, value: 5Gi}

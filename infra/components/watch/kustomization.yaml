# Keeps the answers to watch.toml as metrics. It needs the `histories` component.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

configMapGenerator:
  - name: relnet-serve
    behavior: merge
    literals: [RELNET_WATCH=/etc/relnet-watch/watch.toml]
  # With a fixed name, a change reaches running pods and restarts none.
  - name: relnet-watch
    files: [watch.toml]
    options: {disableNameSuffixHash: true}

patches:
  - target: {kind: Deployment, name: relnet-serve}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: watch, configMap: {name: relnet-watch}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: watch, mountPath: /etc/relnet-watch, readOnly: true}

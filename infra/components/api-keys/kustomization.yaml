# Requests need a key from the Secret relnet-api-keys; see docs/deploy.md. List it after `ingress`.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component

configMapGenerator:
  - name: relnet-serve
    behavior: merge
    literals: [RELNET_API_KEY_FILE=/etc/relnet/keys]

patches:
  # A whole volume, with no subPath, so that the kubelet brings a changed Secret to running pods.
  - target: {kind: Deployment, name: relnet-serve}
    patch: |
      - op: add
        path: /spec/template/spec/volumes/-
        value: {name: api-keys, secret: {secretName: relnet-api-keys}}
      - op: add
        path: /spec/template/spec/containers/0/volumeMounts/-
        value: {name: api-keys, mountPath: /etc/relnet, readOnly: true}
  # A request has one Authorization header, so the keys take the place of the ingress's password.
  - target: {kind: Ingress, name: relnet}
    patch: |
      - {op: remove, path: /metadata/annotations/traefik.ingress.kubernetes.io~1router.middlewares}
  - target: {kind: Middleware, name: relnet-users}
    patch: |
      {$patch: delete, apiVersion: traefik.io/v1alpha1, kind: Middleware, metadata: {name: relnet-users}}

# One machine, with every port on loopback and keys that are no secret. See docs/deploy.md.
name: relnet

x-locked: &locked
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]

x-store: &store
  AWS_ENDPOINT_URL: http://minio:9000
  AWS_ACCESS_KEY_ID: relnet-local
  AWS_SECRET_ACCESS_KEY: relnet-local
  AWS_EC2_METADATA_DISABLED: "true"
  RELNET_STORE: s3://relnet/models

services:
  minio:
    <<: *locked
    image: docker.io/pgsty/silo:RELEASE.2026-11-12T00-00-00Z  # MinIO's maintained fork.
    entrypoint: [sh, -c]
    command:  # MinIO takes a folder that it finds for a bucket.
      - >-
        mkdir -p /data/store/relnet &&
        exec silo server /data/store --address=0.0.0.0:9000 --certs-dir=/data/certs
    environment:
      HOME: /data/home
      MINIO_ROOT_USER: relnet-local
      MINIO_ROOT_PASSWORD: relnet-local
      MINIO_UPDATE: "off"
      MINIO_CALLHOME_ENABLE: "off"
      MINIO_BROWSER: "off"
    ports: [127.0.0.1:9000:9000]
    volumes: [minio:/data]
    restart: unless-stopped

  trainer:
    <<: *locked
    build: {context: ../.., dockerfile: Dockerfile.serve}  # It has CPU torch.
    command: [train]
    environment:
      <<: *store
      RELNET_DATA: /stories/${DATA_NAME:-default}
      RELNET_TASK: ${TASK:-all}
      RELNET_PUSHGATEWAY: http://pushgateway:9091
    tmpfs: [/tmp]
    volumes:
      - type: bind
        source: ${DATA:-../../data/babi/10k}
        target: /stories/${DATA_NAME:-default}  # A folder of one task's splits gives it its name.
        read_only: true
        bind: {create_host_path: false}
    depends_on: [minio, pushgateway]
    restart: on-failure:2  # MinIO may still be starting.

  server:
    <<: *locked
    build: {context: ../.., dockerfile: Dockerfile.serve}
    command: [serve, --port=8080, --ops-port=9090]
    environment:
      <<: *store
      RELNET_HISTORIES: /histories
      RELNET_WATCH: /watch.toml
      RELNET_HISTORIES_WITHOUT_KEYS: "true"  # Its port is published on loopback alone.
    volumes:
      - type: bind
        source: ${HISTORIES:-./histories}
        target: /histories
        read_only: true
        bind: {create_host_path: false}
      - ./watch.toml:/watch.toml:ro
    ports: [127.0.0.1:8080:8080, 127.0.0.1:9090:9090]
    tmpfs: ["/tmp:exec"]  # Java unpacks its library for Unix sockets there.
    depends_on: [minio]
    stop_grace_period: 40s
    restart: unless-stopped

  pushgateway:
    <<: *locked
    image: quay.io/prometheus/pushgateway:v1.11.1
    command: [--web.listen-address=0.0.0.0:9091, --persistence.file=/pushgateway/metrics]
    volumes: [pushgateway:/pushgateway]
    restart: unless-stopped

  prometheus:
    <<: *locked
    image: quay.io/prometheus/prometheus:v3.5.0
    command:
      - --web.listen-address=0.0.0.0:9092
      - --config.file=/etc/relnet/prometheus.yaml
      - --storage.tsdb.path=/prometheus
    ports: [127.0.0.1:9092:9092]
    volumes:
      - ./prometheus.yaml:/etc/relnet/prometheus.yaml:ro
      - ../components/monitoring/alerts.yaml:/etc/relnet/alerts.yaml:ro
      - prometheus:/prometheus
    restart: unless-stopped

volumes:
  minio:
  prometheus:
  pushgateway:

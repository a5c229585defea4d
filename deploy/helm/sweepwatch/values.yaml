image:
  repository: ""  # required: where you pushed the image built from deploy/Dockerfile
  tag: ""         # by default the chart's appVersion. Quote one that has a dot or a leading zero
  digest: ""      # sha256:..., in place of the tag
  pullPolicy: IfNotPresent
  pullSecrets: []  # names

# More than one needs PostgreSQL. With one, events are lost during each upgrade.
replicas: 1
# Stop every replica before new ones start. `helm upgrade` does so by itself when the image changes, since the new
# release may migrate the store. Set this for such an upgrade where the chart is only rendered, as by Argo CD.
recreate: false

# The text of sweepwatch's configuration, without `auth`: --set-file config=sweepwatch.yaml
# It is text, because Helm would turn a team named NO into false.
config: ""
# The text of an inventory, which the configuration names as inventory.csv: --set-file inventory=machines.csv
# Helm keeps it twice in a release of at most 1 MiB, so over 400 KiB it may not fit.
inventory: ""
# In its place, a ConfigMap of your own with up to 1 MiB of exports. The configuration names them by their keys.
inventoryConfigMap: ""

# Secrets are named, never given, so none is kept in the release.
auth:
  # Required. Has the keys ingest.tokens and read.tokens, and for the ServiceMonitor scrape.token: one read token,
  # with no line break after it.
  secret: ""
  holdTokens: false  # whether that Secret also has hold.tokens
  signIn: {}         # the keys of auth.sign_in: see docs/security.md

postgres:
  secret: ""  # without it, SQLite on a volume
  key: uri    # holds postgresql://user:password@host/name

sqlite:
  size: 10Gi
  storageClass: ""  # block storage: SQLite is not safe on NFS
  existingClaim: ""

tls:
  secret: ""          # has tls.crt and tls.key. Leave it out where a load balancer ends TLS
  clientCaSecret: ""  # has ca.crt, and makes the OTLP ports require client certificates
  readPort: false     # use the certificate for the pages and /metrics too

# The OTLP ports. The pages and /metrics have a Service of their own, which stays inside the cluster.
service:
  type: ClusterIP
  annotations: {}
  loadBalancerSourceRanges: []

# The way in from outside: an Ingress, and behind it nginx and oauth2-proxy with the files in deploy/proxy.
ingress:
  enabled: false
  host: ""
  tlsSecret: ""
  className: ""
  trustedProxies: []  # the addresses of the controller's pods, such as [10.42.0.0/16], whose X-Forwarded-For is believed
  # The controller must pass on gRPC, bodies of 20 MiB and cookies of 32 KiB. It must not log the pages' addresses,
  # which hold machines' ids and searches. These do that for Traefik 3, and for clusters that still run the retired
  # ingress-nginx. Each ignores the other's.
  annotations:
    traefik.ingress.kubernetes.io/router.tls: "true"
    traefik.ingress.kubernetes.io/router.observability.accesslogs: "false"
    nginx.ingress.kubernetes.io/proxy-body-size: 20m
    nginx.ingress.kubernetes.io/proxy-request-buffering: "off"
    nginx.ingress.kubernetes.io/proxy-buffer-size: 32k
    nginx.ingress.kubernetes.io/proxy-busy-buffers-size: 64k  # 1.13.0's default is too small for that, and stops it
    nginx.ingress.kubernetes.io/enable-access-log: "false"
  grpcAnnotations:
    traefik.ingress.kubernetes.io/router.tls: "true"
    nginx.ingress.kubernetes.io/backend-protocol: GRPC
    nginx.ingress.kubernetes.io/proxy-body-size: 20m
  replicas: 2  # of each of the two. Each nginx counts a client's requests by itself
  nginx:
    config: ""  # --set-file ingress.nginx.config=deploy/proxy/nginx.conf
    image: nginx:1.30.5
    resources: {requests: {cpu: 50m, memory: 128Mi}}
  oauth2Proxy:
    config: ""  # --set-file ingress.oauth2Proxy.config=deploy/proxy/oauth2-proxy.cfg
    secret: ""  # has the variables of deploy/proxy/oauth2-proxy.env
    image: quay.io/oauth2-proxy/oauth2-proxy:v7.15.6
    resources: {requests: {cpu: 10m, memory: 32Mi}}

serviceMonitor:
  enabled: false
  labels: {}  # those that your Prometheus selects by
  interval: 1m
  tlsConfig: {}  # with tls.readPort

prometheusRule:
  rules: ""  # --set-file prometheusRule.rules=alerts/rules.yml
  labels: {}

# ConfigMaps for Grafana's sidecar.
dashboards:
  files: {}  # --set-file dashboards.files.fleet=dashboards/fleet.json, and so on
  labels: {grafana_dashboard: "1"}
  annotations: {}

resources:
  requests: {cpu: 250m, memory: 512Mi}
  limits: {memory: 2Gi}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

annotations: {}  # on the Deployment, as for a controller that restarts it when a Secret changes
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
extraEnv: []
extraVolumes: []
extraVolumeMounts: []

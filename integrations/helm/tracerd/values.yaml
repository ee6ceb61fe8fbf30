# scripts/image builds it. Push it to a registry of yours, and name that here.
image:
  repository: localhost/tracerd
  tag: ""  # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The keys of tracerd.conf(5). A list gives its key once for each value.
#   settings: {MaxDisk: 20G, Compress: packed, Tag: [prod, eu-west]}
settings: {}
#   triggers: {shop: {Namespace: shop, StallOver: 200ms}}
triggers: {}

# What tracectl in the pod takes a time such as 14:03 to mean.
timeZone: UTC

# On the node. The files outlast the pod, and their directory must belong to root.
hostPaths:
  files: /var/lib/tracerd
  containerLogs: /var/log/containers

metrics:
  # A node_exporter beside the daemon, which serves only its metrics.
  enabled: false
  image: prom/node-exporter:v1.8.2
  port: 9100
  resources:
    requests: {cpu: 10m, memory: 16Mi}
    limits: {memory: 64Mi}
  # For the Prometheus Operator. Without it, the pods have the prometheus.io annotations.
  podMonitor:
    enabled: false
    labels: {}
  # Instead of all that: the textfile directory of a node_exporter that the nodes have already.
  # It must belong to root, since the pod cannot override permissions.
  hostDirectory: ""

# User stacks, for 'record --stacks' and settings.Stacks. The pod then sees the node's processes, and
# has a second container that may read their programs.
stacks:
  enabled: false
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 512Mi}

# Enough for 128 CPUs. The rings take 2M for each CPU, and are charged to the pod.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: "2", memory: 1Gi}

# Some older runtimes' default refuses bpf() without CAP_SYS_ADMIN. There, give a type of Unconfined.
seccompProfile:
  type: RuntimeDefault

priorityClassName: ""
nodeSelector:
  kubernetes.io/os: linux
tolerations:
  - operator: Exists
affinity: {}
podAnnotations: {}
podLabels: {}

# The values down to `affinity` mean what they mean in OpenYurt's chart.

image:
  # Required: where you pushed the image. The pods run <registry>/<repository>:<tag>.
  registry: ""
  repository: yurt-manager
  # Empty means the chart's appVersion.
  tag: ""
  # For example: [{name: my-secret}]
  pullSecrets: []

replicaCount: 2
nameOverride: ""

log:
  level: 0

ports:
  metrics: 10271
  healthProbe: 10272
  webhook: 10273

# Such as "nodepool,-csrapprover,*". Only what runs gets rights and webhooks.
controllers: "-nodelifecycle,*"
# Such as "pod,endpoints", or "*".
disableIndependentWebhooks: ""
leaderElectResourceName: cloud-yurt-manager

# OpenYurt's helper, which converts nodes and upgrades static pods.
nodeServant:
  image:
    registry: openyurt
    repository: node-servant
    tag: v1.7.0

extraArgs: []

# The request covers 5,000 nodes and 150,000 pods. The limit leaves room for the largest reviews on top of that.
resources:
  requests: {cpu: 100m, memory: 128Mi}
  limits: {cpu: 2000m, memory: 768Mi}

affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: node-role.kubernetes.io/control-plane, operator: Exists}

# In addition to the control plane's taints.
extraTolerations: []
priorityClassName: ""
podAnnotations: {}

# An upgrade that switches the controller `nodelifecycle` on or off fails, unless this names who runs the node
# lifecycle afterwards: yurt-manager or kube-controller-manager.
handNodeLifecycleTo: ""

# Who may reach the manager's ports. See "Callers" in docs/design/reliability.md.
networkPolicy:
  # The addresses or CIDRs from which the API servers call webhooks. Without any, there is no NetworkPolicy.
  apiServers: []
  # Who else may read the metrics, as a NetworkPolicy's `from`. Empty means anyone.
  metricsFrom: []

# Requires a client certificate with each admission review. Set the API servers up to send one first.
webhookClient:
  # A ConfigMap in the release's namespace, with the CA under the key ca.crt.
  caConfigMap: ""
  # The common names or DNS names that the certificate may have. Empty means any.
  names: []

# The Prometheus servers that a RolloutPolicy's checks may ask, by name. See docs/how-to/rollout-checks.md.
metricSources: {}
#  main:
#    url: https://prometheus.monitoring.svc:9090
#    # An https URL needs one of these two, in the release's namespace and with the CA under the key ca.crt.
#    caConfigMap: prometheus-ca
#    caSecret: ""
#    # A Secret in the release's namespace, with a bearer token under the key token. It needs an https URL.
#    tokenSecret: prometheus-token

# Both need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# The part of the fleet that reads the same in every release.
apiVersion: v1
kind: ConfigMap
metadata: {name: raven-cfg, namespace: kube-system}
data: {enable-l7-proxy: "true", enable-l3-tunnel: "true"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: raven-agent-config, namespace: kube-system}
data: {proxy-internal-secure-addr: ":10263", proxy-internal-insecure-addr: ":10264", tunnel-bind-addr: ":4500"}
---
apiVersion: raven.openyurt.io/v1beta1
kind: Gateway
metadata: {name: cloud}
spec:
  exposeType: LoadBalancer
  proxyConfig: {Replicas: 1, proxyHTTPPort: "10255", proxyHTTPSPort: "10250"}
  tunnelConfig: {Replicas: 1}
  endpoints:
  - {nodeName: cloud-0, type: tunnel, publicIP: 203.0.113.1}
  - {nodeName: cloud-0, type: proxy, publicIP: 203.0.113.1}
---
apiVersion: raven.openyurt.io/v1beta1
kind: Gateway
metadata: {name: store}
spec:
  proxyConfig: {Replicas: 1}
  tunnelConfig: {Replicas: 1}
  endpoints:
  - {nodeName: store-1, type: tunnel, underNAT: true}
---
apiVersion: v1
kind: Service
metadata:
  name: web
  annotations: {openyurt.io/topologyKeys: openyurt.io/nodepool}
spec:
  selector: {app: web}
  ports: [{port: 80}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: logs
  annotations: {apps.openyurt.io/update-strategy: AdvancedRollingUpdate, apps.openyurt.io/max-unavailable: "1"}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: logs}}
  template:
    metadata: {labels: {app: logs}}
    spec:
      nodeSelector: {kubernetes.io/hostname: store-0}
      containers: [{name: main, image: "logs:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: scanner
  annotations: {apps.openyurt.io/update-strategy: OTA}
spec:
  updateStrategy: {type: OnDelete}
  selector: {matchLabels: {app: scanner}}
  template:
    metadata: {labels: {app: scanner}}
    spec:
      nodeSelector: {kubernetes.io/hostname: store-1}
      containers: [{name: main, image: "scanner:1"}]
---
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtStaticSet
metadata: {name: hub}
spec:
  staticPodManifest: hub
  upgradeStrategy: {type: AdvancedRollingUpdate}
  template:
    metadata: {labels: {app: hub}}
    spec:
      hostNetwork: true
      containers: [{name: main, image: "hub:1", resources: {limits: {cpu: "0.5", memory: 0.5Gi}}}]
---
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtStaticSet
metadata: {name: gauge}
spec:
  staticPodManifest: gauge
  upgradeStrategy: {type: OTA}
  template:
    metadata: {labels: {app: gauge}}
    spec:
      containers: [{name: main, image: "gauge:1"}]

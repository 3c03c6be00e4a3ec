# Two sites joined by Raven. A node joins a gateway through its label:
#   kubectl label nodes -l apps.openyurt.io/nodepool=lab raven.openyurt.io/gateway=lab
#   kubectl label nodes -l apps.openyurt.io/nodepool=factory raven.openyurt.io/gateway=factory
#
# raven-agent's chart installs this ConfigMap. Leave it out where that chart is used.
apiVersion: v1
kind: ConfigMap
metadata:
  name: raven-cfg
  namespace: kube-system
data:
  enable-l7-proxy: "true"
  enable-l3-tunnel: "true"
---
# Other sites dial this one. lab-1 stands by for lab-0.
apiVersion: raven.openyurt.io/v1beta1
kind: Gateway
metadata:
  name: lab
spec:
  exposeType: PublicIP
  proxyConfig:
    Replicas: 1
    proxyHTTPSPort: "10250"
  tunnelConfig:
    Replicas: 1
  endpoints:
  - {nodeName: lab-0, type: tunnel, publicIP: 203.0.113.10}
  - {nodeName: lab-0, type: proxy, publicIP: 203.0.113.10}
  - {nodeName: lab-1, type: tunnel, publicIP: 203.0.113.11}
  - {nodeName: lab-1, type: proxy, publicIP: 203.0.113.11}
---
# This one is behind NAT, so it dials out.
apiVersion: raven.openyurt.io/v1beta1
kind: Gateway
metadata:
  name: factory
spec:
  proxyConfig:
    Replicas: 1
  tunnelConfig:
    Replicas: 1
  endpoints:
  - {nodeName: factory-0, type: tunnel, underNAT: true}
  - {nodeName: factory-0, type: proxy, underNAT: true}
  - {nodeName: factory-1, type: tunnel, underNAT: true}
  - {nodeName: factory-1, type: proxy, underNAT: true}

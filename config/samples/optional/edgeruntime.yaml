# Installs KubeEdge's CloudCore. The manager needs `edgeruntime` in --controllers. See docs/how-to/edge-runtime.md.
# With KubeSphere, edit the ClusterConfiguration that is already there instead of applying this one.
apiVersion: v1
kind: Namespace
metadata:
  name: kubesphere-system
---
apiVersion: installer.kubesphere.io/v1alpha1
kind: ClusterConfiguration
metadata:
  name: ks-installer
  namespace: kubesphere-system
spec:
  edgeruntime:
    enabled: true
    kubeedge:
      enabled: true
      # Without a version, a new install gets the KubeEdge that fits this Kubernetes.
      # version: v1.23.1
      cloudCore:
        cloudHub:
          # What edge nodes dial. Leave it out to use a node's address.
          advertiseAddress: [203.0.113.10, edge.example.com]

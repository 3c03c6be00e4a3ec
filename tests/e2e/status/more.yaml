# The workloads that the samples lack.
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppDaemon
metadata: {name: agent, namespace: default}
spec:
  selector:
    matchLabels: {app: agent}
  nodepoolSelector:
    matchLabels: {tier: lab}
  workloadTemplate:
    deploymentTemplate:
      metadata:
        labels: {app: agent}
      spec:
        selector:
          matchLabels: {app: agent}
        template:
          metadata:
            labels: {app: agent}
          spec:
            containers: [{name: main, image: "agent:1"}]
---
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtStaticSet
metadata: {name: hub, namespace: default}
spec:
  staticPodManifest: hub
  template:
    spec:
      containers: [{name: main, image: "hub:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: upgraded
  namespace: default
  annotations: {apps.openyurt.io/update-strategy: AdvancedRollingUpdate}
spec:
  updateStrategy: {type: OnDelete}
  selector:
    matchLabels: {app: upgraded}
  template:
    metadata:
      labels: {app: upgraded}
    spec:
      containers: [{name: main, image: "daemon:1"}]
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: ordinary, namespace: default}
spec:
  selector:
    matchLabels: {app: ordinary}
  template:
    metadata:
      labels: {app: ordinary}
    spec:
      containers: [{name: main, image: "daemon:1"}]

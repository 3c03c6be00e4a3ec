# Edits of fleet.yaml, and two new objects. Each has at least one slip.
apiVersion: fleet.yurtmanager.io/v1alpha1
kind: RolloutPolicy
metadata: {name: careful, namespace: default}
spec:
  waves: [{name: canary, pools: [lba]}]
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata:
  name: web
  namespace: default
  annotations: {fleet.yurtmanager.io/rollout-policy: carefull}
spec:
  pools: [lab]
  nodepoolSelector: {matchLabels: {tier: stroe}}
  workload:
    workloadTemplate:
      deploymentTemplate:
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "web:{{nodepool-name}}", args: ["--title={{ .Title }}"]}]
---
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppOverrider
metadata: {name: local, namespace: default}
subject: {apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppDaemon, name: agent}
entries:
- pools: ["*", -depot]
  patches: [{operation: add, path: /metadata/annotations/site, value: "{{nodepool-name}}"}]
---
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata:
  name: store-1
  labels: {tier: store, monitored: "true"}
  annotations: {fleet.yurtmanager.io/time-zone: Berlin}
spec: {type: Edge}
---
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: network
  namespace: default
  labels: {fleet.yurtmanager.io/rollout-policy: careful}
  annotations: {fleet.yurtmanager.io/retry: "1"}
spec:
  selector: {matchLabels: {app: network}}
  template:
    metadata: {labels: {app: network}}
    spec:
      containers: [{name: main, image: "network:1"}]

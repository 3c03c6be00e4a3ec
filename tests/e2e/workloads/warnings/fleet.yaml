apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata: {name: lab}
spec: {type: Edge}
---
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata: {name: store-0, labels: {tier: store}}
spec: {type: Edge}
---
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata: {name: store-1, labels: {tier: store, monitored: "yes"}}
spec: {type: Edge}
---
apiVersion: fleet.yurtmanager.io/v1alpha1
kind: RolloutPolicy
metadata: {name: careful, namespace: default}
spec:
  waves: [{name: canary, pools: [lab]}]
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata: {name: web, namespace: default}
spec:
  pools: [lab]
  nodepoolSelector: {matchLabels: {tier: store}}
  workload:
    workloadTemplate:
      deploymentTemplate:
        spec:
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              containers: [{name: main, image: "web:1"}]
---
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtAppDaemon
metadata: {name: agent, namespace: default}
spec:
  selector: {matchLabels: {app: agent}}
  nodepoolSelector: {matchLabels: {monitored: "yes"}}
  workloadTemplate:
    deploymentTemplate:
      metadata: {labels: {app: agent}}
      spec:
        selector: {matchLabels: {app: agent}}
        template:
          metadata: {labels: {app: agent}}
          spec:
            containers: [{name: main, image: "agent:1"}]

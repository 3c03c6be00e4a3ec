apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata: {name: plain}
spec: {type: Cloud}
---
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata: {name: dressed, labels: {tier: store}}
spec:
  labels: {zone: a, floor: "1"}
  annotations: {example.com/note: "R&D <north>"}
  taints:
  - {key: site, value: open, effect: NoSchedule}
  - {key: bare, effect: PreferNoSchedule}
  enableLeaderElection: true
  leaderElectionStrategy: mark
  leaderNodeLabelSelector: {leader: "yes"}
---
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata: {name: hosted}
spec: {type: Edge, hostNetwork: true, interConnectivity: true}
---
apiVersion: apps.openyurt.io/v1beta1
kind: NodePool
metadata: {name: empty, labels: {tier: store}}
spec: {type: Edge, labels: {zone: b}}
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata: {name: web, namespace: default, labels: {team: shop}}
spec:
  pools: [plain, missing]
  nodepoolSelector: {matchLabels: {tier: store}}
  workload:
    workloadTemplate:
      deploymentTemplate:
        metadata: {labels: {app: web, of: workload}, annotations: {example.com/owner: shop}}
        spec:
          replicas: 2
          selector: {matchLabels: {app: web}}
          template:
            metadata: {labels: {app: web}}
            spec:
              nodeSelector: {disk: ssd}
              initContainers:
              - {name: prepare, image: "prepare:1"}
              containers:
              - {name: web, image: "web:1", resources: {requests: {cpu: "0.5", memory: 1024Mi}}}
              - {name: proxy, image: "proxy:1"}
    workloadTweaks:
    - nodepoolSelector: {matchLabels: {tier: store}}
      tweaks:
        replicas: 4
        containerImages:
        - {name: prepare, targetImage: "prepare:store"}
        - {name: unknown, targetImage: "unknown:1"}
        patches:
        - operation: add
          path: /spec/template/spec/containers/0/env
          value: [{name: SITE, value: "at {{nodepool-name}}"}]
    - pools: [dressed]
      tweaks:
        replicas: 0
        containerImages:
        - {name: proxy, targetImage: "proxy:dressed"}
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata: {name: ledger, namespace: default}
spec:
  pools: [dressed, hosted]
  workload:
    workloadTemplate:
      statefulSetTemplate:
        metadata: {labels: {app: ledger, of: workload}}
        spec:
          serviceName: ledger
          selector: {matchLabels: {app: ledger}}
          template:
            metadata: {labels: {app: ledger}}
            spec:
              containers:
              - {name: ledger, image: "ledger:1"}
              volumes:
              - {name: scratch, emptyDir: {}}
    workloadTweaks:
    - pools: [hosted]
      tweaks: {replicas: 3}

# One object of each kind that reports whether it is ready.
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata:
  name: lab
  labels: {tier: lab}
spec: {type: Edge}
---
apiVersion: raven.openyurt.io/v1beta1
kind: Gateway
metadata: {name: lab}
spec:
  endpoints:
  - {nodeName: lab-1, type: tunnel}
---
apiVersion: fleet.yurtmanager.io/v1alpha1
kind: RolloutPolicy
metadata: {name: careful, namespace: default}
spec: {}
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata:
  name: web
  namespace: default
  annotations: {fleet.yurtmanager.io/rollout-policy: careful}
spec:
  pools: [lab]
  workload:
    workloadTemplate:
      deploymentTemplate:
        spec:
          replicas: 1
          selector:
            matchLabels: {app: web}
          template:
            metadata:
              labels: {app: web}
            spec:
              containers:
              - {name: web, image: "web:1"}
---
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
        replicas: 1
        selector:
          matchLabels: {app: agent}
        template:
          metadata:
            labels: {app: agent}
          spec:
            containers:
            - {name: agent, image: "agent:1"}
---
apiVersion: apps.openyurt.io/v1alpha1
kind: YurtStaticSet
metadata: {name: hub, namespace: default}
spec:
  staticPodManifest: yurthub
  template:
    spec:
      containers:
      - {name: main, image: "hub:1"}
---
apiVersion: iot.openyurt.io/v1beta1
kind: PlatformAdmin
metadata: {name: edgex, namespace: default}
spec:
  nodepools: [lab]
---
apiVersion: core.oam.dev/v1alpha1
kind: EnvBinding
metadata: {name: till, namespace: default}
spec:
  engine: single-cluster
  appTemplate:
    apiVersion: core.oam.dev/v1beta1
    kind: Application
    metadata: {name: till}
    spec:
      components:
      - name: till
        type: worker
        properties: {image: "till:1"}
  envs:
  - name: here
    placement:
      namespaceSelector: {name: default}

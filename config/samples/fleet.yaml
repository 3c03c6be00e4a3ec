# Three sites, and one application that runs at each of them.
# A node joins a site through its label apps.openyurt.io/nodepool.
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata:
  name: lab
  labels:
    tier: lab
spec:
  type: Edge
---
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata:
  name: store
  labels:
    tier: store
spec:
  type: Edge
  # Every node of the pool gets these.
  labels:
    example.com/city: lisbon
---
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata:
  name: factory
  labels:
    tier: factory
  annotations:
    # When the whole site goes silent, blame the link and keep its pods.
    fleet.yurtmanager.io/autonomy: Site
spec:
  type: Edge
  labels:
    example.com/city: porto
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata:
  name: web
  namespace: default
spec:
  nodepoolSelector:
    matchExpressions:
    - {key: tier, operator: In, values: [lab, store, factory]}
  workload:
    workloadTemplate:
      deploymentTemplate:
        metadata:
          labels: {app: web}
        spec:
          replicas: 2
          selector:
            matchLabels: {app: web}
          template:
            metadata:
              labels: {app: web}
            spec:
              containers:
              - name: web
                image: nginx:1.28
                ports:
                - containerPort: 80
    workloadTweaks:
    # Every site learns its own name.
    - nodepoolSelector: {}
      tweaks:
        patches:
        - operation: add
          path: /spec/template/spec/containers/0/env
          value:
          - {name: SITE, value: "{{nodepool-name}}"}
    # The lab tries the next version.
    - pools: [lab]
      tweaks:
        replicas: 1
        containerImages:
        - {name: web, targetImage: "nginx:1.29"}
    - pools: [factory]
      tweaks:
        replicas: 3
---
apiVersion: v1
kind: Service
metadata:
  name: web
  namespace: default
spec:
  selector: {app: web}
  ports:
  - port: 80

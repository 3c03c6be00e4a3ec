# A canary rollout over the pools of fleet.yaml. Change the image below and watch it go site by site:
#
#   kubectl get rolloutpolicy careful --watch
apiVersion: fleet.yurtmanager.io/v1alpha1
kind: RolloutPolicy
metadata:
  name: careful
  namespace: default
spec:
  waves:
  - name: canary
    pools: [lab]
    soak: 10s
  - name: stores
    nodepoolSelector:
      matchLabels: {tier: store}
    maxConcurrentPools: 10%
  # The factory is in no wave, so it goes last.
  progressDeadline: 30s
  onFailure: Rollback
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata:
  name: checkout
  namespace: default
  annotations:
    fleet.yurtmanager.io/rollout-policy: careful
spec:
  pools: [lab, store, factory]
  workload:
    workloadTemplate:
      deploymentTemplate:
        spec:
          replicas: 1
          selector:
            matchLabels: {app: checkout}
          template:
            metadata:
              labels: {app: checkout}
            spec:
              containers:
              - name: checkout
                image: nginx:1.27

controllers: yurtappset,rolloutpolicy
compares: {NodePool: {}, RolloutPolicy: {}, YurtAppSet: {}, Deployment: {}, ControllerRevision: {}, ConfigMap: {}}
generated: {fields: [since, reading, serial, shards], timings: [spent, write=Sent]}
history: [ControllerRevision, ConfigMap, AppUpdated, id, sequence, earlierGood]
given:
- {kind: NodePool, metadata: {name: rollouts-a}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: rollouts-a}, status: {readyNodeNum: 1, unreadyNodeNum: 0}}
- {kind: NodePool, metadata: {name: rollouts-b}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: rollouts-b}, status: {readyNodeNum: 1, unreadyNodeNum: 0}}
- {kind: RolloutPolicy, metadata: {name: careful}, spec: {progressDeadline: 1h, waves: [{name: canary, pools: [rollouts-a]}]}}
steps:
- &direct
  apply:
  - kind: YurtAppSet
    metadata: {name: web, annotations: {fleet.yurtmanager.io/rollout-policy: careful}}
    spec:
      pools: [rollouts-a, rollouts-b]
      workload:
        workloadTemplate:
          deploymentTemplate:
            spec:
              replicas: 1
              selector: {matchLabels: {app: web}}
              template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
  expect: [{status: {readyWorkloads: 2}}, {status: {workloads: [{state: Complete}]}}]
# It never gets ready, so it must not pass the canary.
- &broken
  apply:
  - {kind: YurtAppSet, metadata: {name: web}, spec: {workload: {workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {containers: [{name: web, image: "web:broken"}]}}}}}}}}
  expect: [{status: {workloads: [{updating: 1, waiting: 1}]}}]
- &mended
  apply:
  - {kind: YurtAppSet, metadata: {name: web}, spec: {workload: {workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {containers: [{name: web, image: "web:2"}]}}}}}}}}
  expect: [{status: {workloads: [{state: Complete, updated: 2}]}}]
  gone: [{spec: {template: {spec: {containers: [{image: "web:1"}]}}}}]
detour:
- *broken
- *mended
- *direct

controllers: yurtappset
compares: {NodePool: {}, YurtAppSet: {}, Deployment: {}, ControllerRevision: {}}
history: [ControllerRevision, AppUpdated, AppDeleted]
given:
- {kind: NodePool, metadata: {name: sets-a}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: sets-b}, spec: {type: Edge}}
# A user's own, with the labels of the set's pods.
- kind: Deployment
  metadata: {name: web, labels: {app: web, apps.openyurt.io/pool-name: sets-a}}
  spec: &spec
    replicas: 1
    selector: {matchLabels: {app: web}}
    template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
steps:
- &direct
  apply:
  - kind: YurtAppSet
    metadata: {name: web}
    spec: {pools: [sets-a, sets-b], workload: {workloadTemplate: {deploymentTemplate: {spec: *spec}}}}
  expect: [{status: {totalWorkloads: 2, readyWorkloads: 2}}]
- &tweaked
  apply:
  - kind: YurtAppSet
    metadata: {name: web}
    spec:
      workload:
        workloadTweaks:
        - {pools: [sets-a], tweaks: {containerImages: [{name: web, targetImage: "web:2"}]}}
        - {pools: [sets-b], tweaks: {replicas: 2}}
  expect: [{spec: {template: {spec: {containers: [{image: "web:2"}]}}}}, {status: {readyReplicas: 2}}]
- delete: [{kind: NodePool, metadata: {name: sets-b}}]
  expect: [{status: {totalWorkloads: 1, readyWorkloads: 1}}]
  gone: [{metadata: {labels: {apps.openyurt.io/pool-name: sets-b}}}]
detour:
- *tweaked
- apply:
  - kind: YurtAppSet
    metadata: {name: web}
    spec: {workload: {workloadTweaks: [{pools: [sets-a], tweaks: {patches: [{operation: remove, path: /spec/absent/field}]}}]}}
  expect: [{status: {conditions: [{type: AppReady, status: "False"}]}}]
- apply: [{kind: YurtAppSet, metadata: {name: web}, spec: {pools: [sets-a], workload: {workloadTweaks: null}}}]
  expect: [{status: {totalWorkloads: 1}}]
- *direct

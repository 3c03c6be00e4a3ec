# Abort, retry and undo. No webhook runs here, so each action names its author.
controllers: yurtappset,rolloutpolicy
compares: {NodePool: {}, RolloutPolicy: {}, RolloutAction: {}, YurtAppSet: {}, Deployment: {}, ControllerRevision: {}, ConfigMap: {}}
generated: {fields: [since, reading, serial, shards], timings: [spent, write=Sent]}
history: [ControllerRevision, ConfigMap, RolloutAction, AppUpdated, id, sequence, earlierGood]
given:
- {kind: NodePool, metadata: {name: verbs-back-a}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: verbs-back-a}, status: {readyNodeNum: 1, unreadyNodeNum: 0}}
- {kind: NodePool, metadata: {name: verbs-back-b}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: verbs-back-b}, status: {readyNodeNum: 1, unreadyNodeNum: 0}}
- kind: RolloutPolicy
  metadata: {name: careful}
  spec:
    progressDeadline: 1h
    waves: [{name: canary, pools: [verbs-back-a]}, {name: rest, pools: [verbs-back-b], approval: Manual}]
steps:
- &direct
  apply:
  - kind: YurtAppSet
    metadata: {name: web, annotations: {fleet.yurtmanager.io/rollout-policy: careful}}
    spec:
      pools: [verbs-back-a, verbs-back-b]
      workload:
        workloadTemplate:
          deploymentTemplate:
            spec:
              replicas: 1
              selector: {matchLabels: {app: web}}
              template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "web:1"}]}}
  expect: [{status: {readyWorkloads: 2}}, {status: {workloads: [{state: Complete}]}}]
- &gated
  apply:
  - {kind: YurtAppSet, metadata: {name: web}, spec: {workload: {workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {containers: [{name: web, image: "web:2"}]}}}}}}}}
  expect: [{status: {workloads: [{reason: AwaitingApproval, updated: 1}]}}]
- &aborted
  apply:
  - {kind: RolloutAction, metadata: {name: abort}, spec: {workload: &web {kind: YurtAppSet, name: web}, author: ann, action: Abort, rollout: present}}
  expect: [{metadata: {name: abort}, status: {phase: Applied}}, {status: {workloads: [{state: RolledBack, reason: Aborted}]}}]
  gone: [{spec: {template: {spec: {containers: [{image: "web:2"}]}}}}]
- &retried
  apply:
  - {kind: RolloutAction, metadata: {name: retry}, spec: {workload: *web, author: ann, action: Retry, rollout: present}}
  expect: [{metadata: {name: retry}, status: {phase: Applied}}, {status: {workloads: [{reason: AwaitingApproval, updated: 1}]}}]
- apply:
  - {kind: RolloutAction, metadata: {name: urgent}, spec: {workload: *web, author: ann, action: Promote, full: true, rollout: present}}
  expect: [{metadata: {name: urgent}, status: {phase: Applied}}, {status: {workloads: [{state: Complete, updated: 2}]}}]
  gone: [{spec: {template: {spec: {containers: [{image: "web:1"}]}}}}]
- apply:
  - {kind: RolloutAction, metadata: {name: undo}, spec: {workload: *web, author: ann, action: Undo, rollout: present}}
  expect: [{metadata: {name: undo}, status: {phase: Applied}}, {status: {workloads: [{state: RolledBack, reason: Undone}]}}]
  gone: [{spec: {template: {spec: {containers: [{image: "web:2"}]}}}}]
detour:
- *gated
- *aborted
- *retried
- *direct

# Approval, pause, resume, pin and unpin. No webhook runs here, so each action names its author.
controllers: yurtappset,rolloutpolicy
compares: {NodePool: {}, RolloutPolicy: {}, RolloutAction: {}, YurtAppSet: {}, Deployment: {}, ControllerRevision: {}, ConfigMap: {}}
generated: {fields: [since, reading, serial, shards], timings: [spent, write=Sent]}
history: [ControllerRevision, ConfigMap, RolloutAction, AppUpdated, id, sequence, earlierGood]
given:
- {kind: NodePool, metadata: {name: verbs-onward-a}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: verbs-onward-a}, status: {readyNodeNum: 1, unreadyNodeNum: 0}}
- {kind: NodePool, metadata: {name: verbs-onward-b}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: verbs-onward-b}, status: {readyNodeNum: 1, unreadyNodeNum: 0}}
- kind: RolloutPolicy
  metadata: {name: careful}
  spec:
    progressDeadline: 1h
    waves: [{name: canary, pools: [verbs-onward-a]}, {name: rest, pools: [verbs-onward-b], approval: Manual}]
steps:
- &direct
  apply:
  - kind: YurtAppSet
    metadata: {name: web, annotations: {fleet.yurtmanager.io/rollout-policy: careful}}
    spec:
      pools: [verbs-onward-a, verbs-onward-b]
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
- &paused
  apply:
  - {kind: RolloutAction, metadata: {name: pause}, spec: {workload: &web {kind: YurtAppSet, name: web}, author: ann, action: Pause}}
  expect: [{metadata: {name: pause}, status: {phase: InForce}}, {status: {workloads: [{reason: Paused}]}}]
# The approval is kept through the pause.
- apply:
  - {kind: RolloutAction, metadata: {name: approve}, spec: {workload: *web, author: ann, action: Approve, wave: rest, rollout: present}}
  expect: [{metadata: {name: approve}, status: {phase: Applied}}, {status: {workloads: [{reason: Paused, updated: 1}]}}]
- &resumed
  apply:
  - {kind: RolloutAction, metadata: {name: resume}, spec: {workload: *web, author: ann, action: Resume, rollout: present}}
  expect: [{metadata: {name: resume}, status: {phase: Applied}}, {metadata: {name: pause}, status: {phase: Ended}}, {status: {workloads: [{paused: null}]}}]
- apply:
  - {kind: RolloutAction, metadata: {name: pin}, spec: {workload: *web, author: ann, action: Pin, pool: verbs-onward-a}}
  expect: [{metadata: {name: pin}, status: {phase: InForce}}, {status: {workloads: [{state: Complete, updated: 1, pinned: 1}]}}]
  gone: [{spec: {template: {spec: {containers: [{image: "web:1"}]}}}}]
- apply:
  - {kind: YurtAppSet, metadata: {name: web}, spec: {workload: {workloadTemplate: {deploymentTemplate: {spec: {template: {spec: {containers: [{name: web, image: "web:3"}]}}}}}}}}
  expect: [{status: {workloads: [{reason: AwaitingApproval, pinned: 1}]}}]
  gone: [{spec: {template: {spec: {containers: [{image: "web:3"}]}}}}]
- apply:
  - {kind: RolloutAction, metadata: {name: unpin}, spec: {workload: *web, author: ann, action: Unpin, pool: verbs-onward-a, rollout: present}}
  expect: [{metadata: {name: unpin}, status: {phase: Applied}}, {metadata: {name: pin}, status: {phase: Ended}}, {spec: {template: {spec: {containers: [{image: "web:3"}]}}}}, {status: {workloads: [{reason: AwaitingApproval, updated: 1}]}}]
detour:
- *gated
- *paused
- *resumed
- *direct

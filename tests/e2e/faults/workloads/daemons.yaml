controllers: yurtappdaemon,yurtappoverrider
compares: {NodePool: {}, YurtAppDaemon: {}, YurtAppOverrider: {}, Deployment: {}, ControllerRevision: {}}
history: [ControllerRevision, WorkLoadUpdated]
given:
- {kind: NodePool, metadata: {name: daemons-a, labels: {agent: "yes"}}, spec: {type: Edge}}
- {kind: NodePool, metadata: {name: daemons-b, labels: {agent: "yes"}}, spec: {type: Edge}}
steps:
- apply:
  - kind: YurtAppDaemon
    metadata: {name: agent, annotations: {fleet.yurtmanager.io/managed: "true"}}
    spec:
      nodepoolSelector: {matchLabels: {agent: "yes"}}
      selector: {matchLabels: {app: agent}}
      workloadTemplate:
        deploymentTemplate:
          metadata: {labels: {app: agent}}
          spec:
            selector: {matchLabels: {app: agent}}
            template: {metadata: {labels: {app: agent}}, spec: {containers: [{name: agent, image: "agent:1"}]}}
  expect: [{status: {nodepools: [daemons-a, daemons-b]}}]
- &overridden
  apply:
  - kind: YurtAppOverrider
    metadata: {name: local}
    subject: {apiVersion: apps.openyurt.io/v1alpha1, kind: YurtAppDaemon, name: agent}
    entries: [{pools: [daemons-a], items: [{image: {containerName: agent, imageClaim: "agent:2"}}]}]
  expect: [{spec: {template: {spec: {containers: [{image: "agent:2"}]}}}}]
- apply: [{kind: NodePool, metadata: {name: daemons-b, labels: {agent: null}}}]
  gone: [{metadata: {labels: {apps.openyurt.io/pool-name: daemons-b}}}]
detour:
- *overridden
- apply: [{kind: YurtAppOverrider, metadata: {name: local}, entries: [{pools: ["*"], items: [{replicas: -1}]}]}]
  expect: [{status: {conditions: [{type: WorkLoadFailure}]}}]
- delete: [{kind: YurtAppOverrider, metadata: {name: local}}]

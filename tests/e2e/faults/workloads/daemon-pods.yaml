controllers: daemonpodupdater,imagepreheat
compares: {Node: {}, DaemonSet: {}, ControllerRevision: {}, Pod: {}, Job: {}}
history: [ControllerRevision, deprecated.daemonset.template.generation]
given:
- {kind: Node, metadata: {name: daemon-1}}
- {kind: Node, metadata: {name: daemon-2}}
- {kind: Pod, metadata: {name: bystander, labels: {app: agent}}, spec: {nodeName: daemon-1, containers: [{name: a, image: "agent:0"}]}}
steps:
- &direct
  apply:
  - kind: DaemonSet
    metadata: {name: agent, annotations: {apps.openyurt.io/update-strategy: OTA}}
    spec:
      selector: {matchLabels: {app: agent}}
      updateStrategy: {type: OnDelete}
      template:
        metadata: {labels: {app: agent}}
        spec: {terminationGracePeriodSeconds: 0, containers: [{name: agent, image: "agent:1"}]}
  expect: [{metadata: {name: agent-daemon-2}, status: {conditions: [{type: PodNeedUpgrade, status: "False"}]}}]
- &offered
  apply: [{kind: DaemonSet, metadata: {name: agent}, spec: {template: {spec: {containers: [{name: agent, image: "agent:2"}]}}}}]
  expect: [{metadata: {name: agent-daemon-1}, status: {conditions: [{type: PodNeedUpgrade, status: "True"}]}}]
- apply:
  - kind: Pod
    metadata: {name: agent-daemon-1}
    status: {conditions: [{type: PodImageReady, status: "False", message: "controllerrevision: 2"}]}
  expect: [{status: {conditions: [{reason: PullImageSuccess}]}}]
- apply: [{kind: DaemonSet, metadata: {name: agent, annotations: {apps.openyurt.io/update-strategy: AdvancedRollingUpdate}}}]
  gone: [{kind: Pod, metadata: {labels: {controller-revision-hash: "1"}}}]
detour:
- *offered
- apply: [{kind: DaemonSet, metadata: {name: agent, annotations: {apps.openyurt.io/update-strategy: Sideways}}}]
  gone: [{status: {conditions: [{type: PodNeedUpgrade}]}}]
- *direct

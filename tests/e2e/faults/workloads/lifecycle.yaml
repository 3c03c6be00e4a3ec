controllers: nodelifecycle,delegatelease
# Only a node that never reports is lost, so no outcome depends on how fast a heartbeat is.
flags: [--node-monitor-grace-period=10h, --node-startup-grace-period=1s, --taint-eviction=on]
compares: {Node: {}, Pod: {}, Lease: {namespaces: [kube-node-lease]}}
given:
- {kind: Node, metadata: {name: lifecycle-1, labels: {kubernetes.io/os: linux}}}
- {kind: Node, metadata: {name: lifecycle-2}}
- {kind: Pod, metadata: {name: stays}, spec: {nodeName: lifecycle-1, containers: [{name: web, image: "web:1"}]}}
- {kind: Pod, metadata: {name: goes}, spec: {nodeName: lifecycle-2, containers: [{name: web, image: "web:1"}]}}
steps:
- &direct
  apply: [{kind: Node, metadata: {name: lifecycle-1}, spec: {unschedulable: true}}]
  expect: [{metadata: {labels: {beta.kubernetes.io/os: linux}}, spec: {taints: [{key: node.kubernetes.io/unschedulable}]}}]
- &silent
  apply: [{kind: Node, metadata: {name: lifecycle-mute}, spec: {}, status: {}}]
  expect: [{spec: {taints: [{key: node.kubernetes.io/unreachable}]}}]
- apply: [{kind: Node, metadata: {name: lifecycle-2}, spec: {taints: [{key: drain, effect: NoExecute}]}}]
  expect: [{metadata: {name: goes, deletionGracePeriodSeconds: 30}}]
- apply:
  - kind: Lease
    metadata: {name: lifecycle-1, namespace: kube-node-lease, annotations: {openyurt.io/delegate-heartbeat: "true"}}
  expect: [{spec: {taints: [{key: node.openyurt.io/unschedulable}]}}]
detour:
- *silent
- apply: [{kind: Node, metadata: {name: lifecycle-1}, spec: {unschedulable: false, taints: [{key: node.kubernetes.io/unreachable, effect: NoSchedule}]}}]
  gone: [{metadata: {name: lifecycle-1}, spec: {taints: [{}]}}]
- delete: [{kind: Node, metadata: {name: lifecycle-mute}}]
- *direct

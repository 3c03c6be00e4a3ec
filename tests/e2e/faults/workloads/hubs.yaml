controllers: hubleader,hubleaderconfig,hubleaderrbac
compares:
  Node: {}
  NodePool: {}
  ConfigMap: {namespaces: [hubs, kube-system], named: leader-hub-}
  ClusterRole: {named: yurt-hub-multiplexer}
given:
- {kind: Node, metadata: {name: hubs-1, labels: {apps.openyurt.io/nodepool: hubs, seat: "1"}}}
- {kind: Node, metadata: {name: hubs-2, labels: {apps.openyurt.io/nodepool: hubs, seat: "2"}}}
steps:
- &direct
  apply:
  - kind: NodePool
    metadata: {name: hubs}
    spec:
      type: Edge
      enableLeaderElection: true
      leaderReplicas: 1
      leaderElectionStrategy: mark
      leaderNodeLabelSelector: {seat: "1"}
      poolScopeMetadata: [{group: "", version: v1, resource: services}]
  expect: [{data: {leaders: hubs-1/192.0.2.1}}, {rules: [{resources: [services]}]}]
- &moved
  apply:
  - kind: NodePool
    metadata: {name: hubs}
    spec: {leaderNodeLabelSelector: {seat: "2"}, poolScopeMetadata: [{group: "", version: v1, resource: endpoints}]}
  expect: [{data: {leaders: hubs-2/192.0.2.1}}, {rules: [{resources: [endpoints]}]}]
- delete: [{kind: Node, metadata: {name: hubs-2}}]
  expect: [{data: {leaders: ""}}]
detour:
- *moved
- apply: [{kind: NodePool, metadata: {name: hubs}, spec: {poolScopeMetadata: [{group: "", version: v1, resource: secrets}]}}]
  gone: [{rules: [{resources: [endpoints]}]}]
- *direct

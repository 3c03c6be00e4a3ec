controllers: nodepool,nodebucket
compares: {Node: {}, NodePool: {}, NodeBucket: {named: pools-}, ConfigMap: {}}
generated: {names: [pools-a-, pools-b-]}
given:
- {kind: NodePool, metadata: {name: pools-b}, spec: {type: Edge}}
- {kind: Node, metadata: {name: pools-1, labels: {apps.openyurt.io/nodepool: pools-a, site: own}}}
- {kind: Node, metadata: {name: pools-2, labels: {apps.openyurt.io/nodepool: pools-a}}, spec: {taints: [{key: own, effect: NoSchedule}]}}
steps:
- &direct
  apply:
  - kind: NodePool
    metadata: {name: pools-a}
    spec: {type: Edge, labels: {site: a}, taints: [{key: site, effect: PreferNoSchedule}]}
  expect:
  - {kind: NodePool, status: {readyNodeNum: 2}}
  - {metadata: {name: pools-1, labels: {site: a}}, spec: {taints: [{key: site}]}}
  - {kind: NodeBucket, numNodes: 2}
- apply: [{kind: Node, metadata: {name: pools-1, labels: {apps.openyurt.io/nodepool: pools-b}}}]
  expect: [{metadata: {name: pools-1, labels: {site: own}}}, {metadata: {name: pools-b}, status: {nodes: [pools-1]}}]
- delete: [{kind: Node, metadata: {name: pools-2}}]
  expect: [{metadata: {name: pools-a}, status: {readyNodeNum: 0}}]
detour:
- apply: [{kind: NodePool, metadata: {name: pools-a}, spec: {labels: {site: b, more: c}, taints: []}}]
  expect: [{metadata: {name: pools-1, labels: {site: b, more: c}}}]
- apply: [{kind: NodePool, metadata: {name: pools-a}, spec: {labels: {more: not a label value}}}]
  expect: [{status: {conditions: [{type: AttributesValid, status: "False"}]}}]
- apply: [{kind: NodePool, metadata: {name: pools-a}, spec: {labels: {more: null}}}]
- *direct

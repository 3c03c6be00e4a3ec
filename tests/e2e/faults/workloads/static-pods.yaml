controllers: yurtstaticset
compares: {Node: {}, YurtStaticSet: {}, ConfigMap: {}, Pod: {}}
given:
- {kind: Node, metadata: {name: static-1}}
- {kind: Node, metadata: {name: static-2}}
steps:
- &direct
  apply:
  - kind: YurtStaticSet
    metadata: {name: hub}
    spec:
      staticPodManifest: yurthub
      upgradeStrategy: {type: AdvancedRollingUpdate, maxUnavailable: 1}
      template: {metadata: {labels: {app: hub}}, spec: {containers: [{name: hub, image: "hub:1"}]}}
  expect: [{status: {readyNumber: 2, upgradedNumber: 2}}]
  gone: [{spec: {containers: [{image: "hub:2"}]}}]
- &upgraded
  apply: [{kind: YurtStaticSet, metadata: {name: hub}, spec: {template: {spec: {containers: [{name: hub, image: "hub:2"}]}}}}]
  expect: [{status: {readyNumber: 2, upgradedNumber: 2}}]
  gone: [{spec: {containers: [{image: "hub:1"}]}}, {status: {phase: Succeeded}}]
detour:
- *upgraded
- apply: [{kind: YurtStaticSet, metadata: {name: hub}, spec: {staticPodManifest: not a file name}}]
  expect: [{status: {conditions: [{type: Upgraded, status: "False"}]}}]
- *direct

controllers: yurtnodeconversion
compares: {Node: {}, NodePool: {}, ConfigMap: {}, Job: {}}
given:
- {kind: NodePool, metadata: {name: conversion}, spec: {type: Edge}}
- {kind: Node, metadata: {name: conversion-1}}
- {kind: Node, metadata: {name: conversion-2}, spec: {unschedulable: true}}
steps:
- expect: [{metadata: {name: yurt-manager-node-conversion}}]
- &joined
  apply:
  - {kind: Node, metadata: {name: conversion-1, labels: {apps.openyurt.io/nodepool: conversion}}}
  - {kind: Node, metadata: {name: conversion-2, labels: {apps.openyurt.io/nodepool: conversion}}}
  expect:
  - {metadata: {name: conversion-1}, spec: {unschedulable: null}, status: {conditions: [{reason: Converted}]}}
  - {metadata: {name: conversion-2}, spec: {unschedulable: true}, status: {conditions: [{reason: Converted}]}}
- &left
  apply: [{kind: Node, metadata: {name: conversion-1, labels: {apps.openyurt.io/nodepool: null}}}]
  expect: [{metadata: {name: conversion-1}, spec: {unschedulable: null}, status: {conditions: [{reason: Reverted}]}}]
# A node's condition and its last Job say that it was converted once.
history: [Job, YurtNodeConversionFailed]
detour:
- apply: [{kind: Node, metadata: {name: conversion-1, labels: {apps.openyurt.io/nodepool: no-such-pool}}}]
- *joined
- *left
- apply: [{kind: Node, metadata: {name: conversion-2, labels: {apps.openyurt.io/nodepool: null}}}]

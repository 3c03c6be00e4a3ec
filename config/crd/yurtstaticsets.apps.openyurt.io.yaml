# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yurtstaticsets.apps.openyurt.io
spec:
  group: apps.openyurt.io
  names:
    categories:
    - yurt
    kind: YurtStaticSet
    listKind: YurtStaticSetList
    plural: yurtstaticsets
    shortNames:
    - yss
    singular: yurtstaticset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.totalNumber
      name: Total
      type: integer
    - jsonPath: .status.readyNumber
      name: Ready
      type: integer
    - jsonPath: .status.upgradedNumber
      name: Upgraded
      type: integer
    - jsonPath: .status.rollout.state
      name: Rollout
      type: string
    - jsonPath: .status.rollout.reason
      name: Reason
      type: string
    - jsonPath: .status.rollout.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.rollout.offline
      name: Offline
      type: integer
    - jsonPath: .status.rollout.failed
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A YurtStaticSet upgrades a static pod, such as yurthub, on every node that already runs it. A static pod is one that
          the kubelet runs from a manifest file on the node. The set must have the name and namespace that the file gives the
          pod.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The manifest that the nodes should have, and how to bring it to them.
            properties:
              revisionHistoryLimit:
                description: >-
                  This field is accepted for compatibility with OpenYurt, and has no effect. The
                  default is 10.
                format: int32
                type: integer
              staticPodManifest:
                description: >-
                  The name of the manifest file in /etc/kubernetes/manifests on the nodes,
                  without .yaml. It is required.
                type: string
              template:
                description: >-
                  The metadata and spec of the pod, in at most 256 KiB. Its name and namespace
                  are always those of the set.
                x-kubernetes-preserve-unknown-fields: true
              upgradeStrategy:
                description: Who starts the upgrade of a node, and how many nodes may be upgraded at once.
                properties:
                  maxUnavailable:
                    description: |-
                      How many nodes may lack a ready pod during an AdvancedRollingUpdate. Give a number from 1, or a percentage of
                      the nodes, which is rounded up. The default is 10%.
                    x-kubernetes-int-or-string: true
                  type:
                    description: |-
                      With AdvancedRollingUpdate, the default, the manager upgrades the nodes that are online, in batches. With OTA, a
                      node is upgraded only when someone at the site asks its yurthub.
                    type: string
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the manager last saw of the static pods.
            properties:
              conditions:
                description: Whether the static pods are upgraded and ready, and why not if they are not.
                items:
                  description: >-
                    A condition states one fact about an object, in the form that `kubectl wait`
                    reads.
                  properties:
                    lastTransitionTime:
                      description: >-
                        This is the time at which the status last changed. A new reason or message
                        alone does not move it.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        This explains the present status to a person. Its wording may change between
                        releases.
                      type: string
                    reason:
                      description: This is the cause of the present status, as one word that programs can rely on.
                      type: string
                    status:
                      description: This says whether the fact holds. It is `True`, `False` or `Unknown`.
                      type: string
                    type:
                      default: ""
                      description: >-
                        This names the fact, such as `Ready`. An object has at most one condition of
                        each type.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: >-
                  The metadata.generation that this status describes. It is -1 until the manager
                  has seen the object.
                format: int64
                type: integer
              readyNumber:
                description: How many of the static pods are ready.
                format: int32
                type: integer
              rollout:
                description: >-
                  Where the rollout of the current spec stands, with each pool in exactly one
                  count.
                properties:
                  drifted:
                    description: How many pools have a pod template that was edited by hand.
                    format: int32
                    type: integer
                  failed:
                    description: How many pools have failed.
                    format: int32
                    type: integer
                  failedPools:
                    description: The names of the first 20 pools that have failed.
                    items:
                      type: string
                    type: array
                  id:
                    description: |-
                      The ID of this rollout, which a RolloutAction names. It changes when any site is to get other content, and with
                      each retry or undo. It is absent without a policy, unless the workload is paused or has a pin.
                    type: string
                  kind:
                    description: The kind of the workload, such as YurtAppSet.
                    type: string
                  lastGoodRevision:
                    description: |-
                      The last revision that is known to work, because it passed every wave or was running healthily before a change.
                      It is empty without a policy.
                    type: string
                  message:
                    description: What the rollout is doing or waiting for, and what to do if it needs you.
                    type: string
                  name:
                    description: The name of the workload.
                    type: string
                  offline:
                    description: How many pools are offline and are not known to run the revision.
                    format: int32
                    type: integer
                  paused:
                    description: It is true while this workload or its policy is paused.
                    type: boolean
                  pinned:
                    description: How many pools are pinned, and so left out of the rollout.
                    format: int32
                    type: integer
                  reason:
                    description: One word for what the rollout is doing or waiting for, such as Soaking.
                    type: string
                  recreatedEarly:
                    description: >-
                      For a DaemonSet, how many pods Kubernetes recreated from the new template
                      before their wave.
                    format: int32
                    type: integer
                  revision:
                    description: The revision that the workload's spec asks for.
                    type: string
                  state:
                    description: |-
                      The state of the rollout: Progressing, Waiting, Complete, Blocked, Halted or RolledBack. The last three need
                      someone to act.
                    enum:
                    - Halted
                    - RolledBack
                    - Blocked
                    - Waiting
                    - Progressing
                    - Complete
                    type: string
                  updated:
                    description: How many pools run the revision.
                    format: int32
                    type: integer
                  updating:
                    description: How many pools have begun their update and are not ready yet.
                    format: int32
                    type: integer
                  waiting:
                    description: >-
                      How many pools are held back from their update, or from the removal of their
                      workload.
                    format: int32
                    type: integer
                  wave:
                    description: >-
                      The wave that the rollout has reached. It is absent once the rollout is
                      complete.
                    type: string
                type: object
              rolloutCheckpoint:
                description: |-
                  The manager's own copy of the rollout's failures and last good revision, in case the ConfigMap that records them
                  is lost. Do not edit it.
                type: string
              totalNumber:
                description: How many nodes have the static pod, or a worker pod that is upgrading it.
                format: int32
                type: integer
              upgradedNumber:
                description: How many of the static pods run the current template.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

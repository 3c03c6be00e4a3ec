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
        description: >-
          The manifest of a static pod, and how to bring it to the nodes that already run
          that pod.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              revisionHistoryLimit:
                description: Accepted for compatibility. It has no effect.
                format: int32
                type: integer
              staticPodManifest:
                description: The manifest's file name on the nodes, without .yaml.
                type: string
              template:
                description: The pod's metadata and spec. Its name and namespace are always those of the set.
                x-kubernetes-preserve-unknown-fields: true
              upgradeStrategy:
                properties:
                  maxUnavailable:
                    description: "For AdvancedRollingUpdate: how many nodes may lack a ready pod, as a number or a percentage; 10% by default."
                    x-kubernetes-int-or-string: true
                  type:
                    description: AdvancedRollingUpdate (the default) or OTA.
                    type: string
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              conditions:
                items:
                  description: One fact about an object, in the form that `kubectl wait` reads.
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                    status:
                      description: True, False or Unknown.
                      type: string
                    type:
                      default: ""
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              observedGeneration:
                description: The generation that this status describes.
                format: int64
                type: integer
              readyNumber:
                description: The static pods that are Ready.
                format: int32
                type: integer
              rollout:
                description: Where one workload's rollout stands. Each of its pools is in exactly one count.
                properties:
                  drifted:
                    description: The pools whose pod template was edited by hand.
                    format: int32
                    type: integer
                  failed:
                    format: int32
                    type: integer
                  kind:
                    type: string
                  lastGoodRevision:
                    type: string
                  message:
                    type: string
                  name:
                    type: string
                  offline:
                    format: int32
                    type: integer
                  reason:
                    description: One word for what it is doing or waiting for.
                    type: string
                  recreatedEarly:
                    description: >-
                      The pods of a DaemonSet that Kubernetes recreated from the new template before
                      their wave.
                    format: int32
                    type: integer
                  revision:
                    type: string
                  state:
                    enum:
                    - Halted
                    - RolledBack
                    - Blocked
                    - Waiting
                    - Progressing
                    - Complete
                    type: string
                  updated:
                    format: int32
                    type: integer
                  updating:
                    format: int32
                    type: integer
                  waiting:
                    format: int32
                    type: integer
                  wave:
                    description: The wave that it has reached; absent once complete.
                    type: string
                type: object
              rolloutCheckpoint:
                description: "For the manager: what it must still know if the rollout's record is lost, or replaced by an older one."
                type: string
              totalNumber:
                description: The nodes that have the static pod or a worker.
                format: int32
                type: integer
              upgradedNumber:
                description: The static pods that run the present template.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutpolicies.fleet.yurtmanager.io
spec:
  group: fleet.yurtmanager.io
  names:
    categories:
    - yurt
    kind: RolloutPolicy
    listKind: RolloutPolicyList
    plural: rolloutpolicies
    shortNames:
    - rop
    singular: rolloutpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.totalWorkloads
      name: Workloads
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Healthy")].reason
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healthy")].message
      name: Detail
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          Takes each new revision of a workload through the pools in waves. A workload opts in with the annotation
          fleet.yurtmanager.io/rollout-policy.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              maxRemovedPools:
                description: |-
                  If more workloads than this are due to be taken out of pools that still exist, none is. A number, or a
                  percentage of the workloads rounded down; 10%, and at least 1, by default.
                x-kubernetes-int-or-string: true
              onFailure:
                description: >-
                  Halt (the default), or Rollback to return the updated pools to the last good
                  revision.
                type: string
              paused:
                description: Starts no update.
                type: boolean
              progressDeadline:
                description: >-
                  How long a pool may be unready or silent after its update starts; 10m by
                  default.
                type: string
              waves:
                description: >-
                  In order. A pool belongs to the first wave that names or selects it; the others
                  form a last wave.
                items:
                  properties:
                    maxConcurrentPools:
                      description: >-
                        A number, or a percentage of the wave's pools rounded up; all at once by
                        default.
                      x-kubernetes-int-or-string: true
                    name:
                      type: string
                    nodepoolSelector:
                      description: >-
                        Selects the objects whose labels meet every requirement. An empty selector
                        selects all.
                      properties:
                        matchExpressions:
                          description: Further requirements.
                          items:
                            description: A test of one label.
                            properties:
                              key:
                                type: string
                              operator:
                                description: In, NotIn, Exists or DoesNotExist.
                                type: string
                              values:
                                description: Needed by In and NotIn; not allowed otherwise.
                                items:
                                  type: string
                                type: array
                            required:
                            - key
                            - operator
                            type: object
                          type: array
                        matchLabels:
                          additionalProperties:
                            type: string
                          description: Labels that must be present with these values.
                          type: object
                      type: object
                      x-kubernetes-map-type: atomic
                    optional:
                      description: >-
                        Skips the wave while no NodePool matches it. Otherwise such a wave blocks the
                        rollout.
                      type: boolean
                    pools:
                      items:
                        type: string
                      type: array
                    soak:
                      description: >-
                        How long each pool must stay healthy before the next wave starts, such as 10m;
                        0 by default.
                      type: string
                  type: object
                type: array
              windows:
                description: Updates start only within one of these. None means at any time.
                items:
                  properties:
                    days:
                      description: The days on which it opens, such as Sat; every day by default.
                      items:
                        type: string
                      type: array
                    duration:
                      description: How long it stays open, such as 3h.
                      type: string
                    start:
                      description: The local time at which it opens, such as "02:00".
                      type: string
                    timeZone:
                      description: >-
                        Such as Europe/Berlin; UTC by default. A pool's annotation
                        fleet.yurtmanager.io/time-zone goes first.
                      type: string
                  type: object
                type: array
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
                format: int64
                type: integer
              totalWorkloads:
                description: How many workloads follow the policy.
                format: int32
                type: integer
              workloads:
                description: At most 100 of them, those that need attention first.
                items:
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
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

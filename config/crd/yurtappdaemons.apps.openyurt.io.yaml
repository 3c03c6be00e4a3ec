# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yurtappdaemons.apps.openyurt.io
spec:
  group: apps.openyurt.io
  names:
    categories:
    - yurt
    kind: YurtAppDaemon
    listKind: YurtAppDaemonList
    plural: yurtappdaemons
    shortNames:
    - yad
    singular: yurtappdaemon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.templateType
      name: WorkloadTemplate
      type: string
    - jsonPath: .status.overriderRef
      name: OverriderRef
      type: string
    - jsonPath: .status.rollout.updated
      name: Updated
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
        description: Runs the same Deployment or StatefulSet in every selected pool.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              nodepoolSelector:
                description: The pools to run in; {} selects all.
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
              revisionHistoryLimit:
                description: How many revisions to keep; 10 by default.
                format: int32
                type: integer
              selector:
                description: Selects the workloads and their pods. It cannot change.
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
              workloadTemplate:
                description: Exactly one of the two templates.
                properties:
                  deploymentTemplate:
                    properties:
                      metadata:
                        description: Labels and annotations for each workload.
                        x-kubernetes-preserve-unknown-fields: true
                      spec:
                        description: The spec of the Deployment or StatefulSet.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  statefulSetTemplate:
                    properties:
                      metadata:
                        description: Labels and annotations for each workload.
                        x-kubernetes-preserve-unknown-fields: true
                      spec:
                        description: The spec of the Deployment or StatefulSet.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              collisionCount:
                description: How many names were already taken when a revision was made.
                format: int32
                type: integer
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
              currentRevision:
                description: The ControllerRevision that holds the present spec.
                type: string
              nodepools:
                description: The selected pools, sorted; at most 1,000.
                items:
                  type: string
                type: array
              observedGeneration:
                format: int64
                type: integer
              overriderRef:
                description: The YurtAppOverrider that applies.
                type: string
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
              templateType:
                description: Deployment or StatefulSet.
                type: string
              workloadSummary:
                description: At most 1,000 workloads. Those that are ready are left out first.
                items:
                  properties:
                    availableCondition:
                      description: True once all its pods are ready.
                      type: string
                    readyReplicas:
                      format: int32
                      type: integer
                    replicas:
                      format: int32
                      type: integer
                    workloadName:
                      type: string
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yurtappsets.apps.openyurt.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: yurt-manager-webhook-service
          namespace: kube-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
      - v1beta1
  group: apps.openyurt.io
  names:
    categories:
    - yurt
    kind: YurtAppSet
    listKind: YurtAppSetList
    plural: yurtappsets
    shortNames:
    - yas
    singular: yurtappset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.templateType
      name: WorkloadTemplate
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Runs one Deployment or StatefulSet in each pool of a topology.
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
                format: int32
                type: integer
              selector:
                description: Selects the pods, unless the template has its own selector.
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
              topology:
                properties:
                  pools:
                    items:
                      description: One workload of the topology.
                      properties:
                        name:
                          type: string
                        nodeSelectorTerm:
                          description: The values of its first expression name the pools.
                          properties:
                            matchExpressions:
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
                            matchFields:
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
                          type: object
                        patch:
                          description: A strategic merge patch, merged into the workloads of the entry's pools.
                          x-kubernetes-preserve-unknown-fields: true
                        replicas:
                          format: int64
                          type: integer
                        tolerations:
                          description: Added to the pods' tolerations in the workloads of the entry's pools.
                          items:
                            properties:
                              effect:
                                type: string
                              key:
                                type: string
                              operator:
                                type: string
                              tolerationSeconds:
                                format: int64
                                type: integer
                              value:
                                type: string
                            type: object
                          type: array
                      type: object
                    type: array
                type: object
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
              observedGeneration:
                format: int64
                type: integer
              overriderRef:
                type: string
              poolReplicas:
                additionalProperties:
                  format: int32
                  type: integer
                type: object
              readyReplicas:
                format: int32
                type: integer
              replicas:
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
              templateType:
                type: string
              workloadSummary:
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
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.totalWorkloads
      name: Total
      type: integer
    - jsonPath: .status.readyWorkloads
      name: Ready
      type: integer
    - jsonPath: .status.updatedWorkloads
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
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: Runs one Deployment or StatefulSet in each chosen pool.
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
                description: Further pools, by their labels. Absent selects none; {} selects all.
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
              pools:
                description: Pools by name. A name that no pool has is skipped.
                items:
                  type: string
                type: array
              revisionHistoryLimit:
                description: How many revisions to keep; 10 by default.
                format: int32
                type: integer
              workload:
                description: What to run. Each change makes a revision.
                properties:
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
                  workloadTweaks:
                    description: Differences between pools, applied in order.
                    items:
                      description: Changes for the pools that are named or selected.
                      properties:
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
                        pools:
                          items:
                            type: string
                          type: array
                        tweaks:
                          properties:
                            containerImages:
                              description: Images for containers and init containers, by name.
                              items:
                                properties:
                                  name:
                                    type: string
                                  targetImage:
                                    type: string
                                required:
                                - name
                                - targetImage
                                type: object
                              type: array
                            patches:
                              description: >-
                                Applied after the replicas and images of every tweak. {{nodepool-name}} in a
                                value becomes the pool's name.
                              items:
                                description: One JSON Patch operation on the whole workload.
                                properties:
                                  operation:
                                    enum:
                                    - add
                                    - remove
                                    - replace
                                    type: string
                                  path:
                                    description: A JSON pointer, such as /spec/template/spec/containers/0/args.
                                    type: string
                                  value:
                                    x-kubernetes-preserve-unknown-fields: true
                                required:
                                - operation
                                - path
                                type: object
                              type: array
                            replicas:
                              format: int32
                              type: integer
                          type: object
                      type: object
                    type: array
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
              observedGeneration:
                format: int64
                type: integer
              readyWorkloads:
                description: The workloads whose pods are all ready.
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
              totalWorkloads:
                format: int32
                type: integer
              updatedWorkloads:
                description: The workloads whose pods all follow the current revision.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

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
                      type: string
                  type: object
                type: array
              currentRevision:
                description: The ControllerRevision that holds the present spec.
                type: string
              nodepools:
                description: The selected pools, sorted.
                items:
                  type: string
                type: array
              observedGeneration:
                format: int64
                type: integer
              overriderRef:
                description: The YurtAppOverrider that applies.
                type: string
              templateType:
                description: Deployment or StatefulSet.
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
    storage: true
    subresources:
      status: {}

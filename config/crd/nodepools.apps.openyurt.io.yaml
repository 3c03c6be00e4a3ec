# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodepools.apps.openyurt.io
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
    kind: NodePool
    listKind: NodePoolList
    plural: nodepools
    shortNames:
    - np
    singular: nodepool
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.readyNodeNum
      name: ReadyNodes
      type: integer
    - jsonPath: .status.unreadyNodeNum
      name: NotReadyNodes
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The nodes whose label apps.openyurt.io/nodepool names this pool.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: Annotations for every member.
                type: object
              labels:
                additionalProperties:
                  type: string
                description: Labels for every member.
                type: object
              selector:
                description: Kept, and never acted on.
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
              taints:
                description: Taints for every member.
                items:
                  description: Keeps pods that do not tolerate it off a node.
                  properties:
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    key:
                      type: string
                    timeAdded:
                      format: date-time
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
              type:
                description: Edge or Cloud.
                type: string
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
              nodes:
                description: Every member, sorted.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              readyNodeNum:
                format: int32
                type: integer
              unreadyNodeNum:
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.readyNodeNum
      name: ReadyNodes
      type: integer
    - jsonPath: .status.unreadyNodeNum
      name: NotReadyNodes
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: The nodes whose label apps.openyurt.io/nodepool names this pool.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: Annotations for every member.
                type: object
              hostNetwork:
                description: The pool has no pod network.
                type: boolean
              labels:
                additionalProperties:
                  type: string
                description: Labels for every member.
                type: object
              taints:
                description: Taints for every member.
                items:
                  description: Keeps pods that do not tolerate it off a node.
                  properties:
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    key:
                      type: string
                    timeAdded:
                      format: date-time
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
              type:
                description: Edge or Cloud.
                type: string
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
              nodes:
                description: Every member, sorted.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              readyNodeNum:
                format: int32
                type: integer
              unreadyNodeNum:
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .spec.type
      name: Type
      type: string
    - jsonPath: .status.readyNodeNum
      name: ReadyNodes
      type: integer
    - jsonPath: .status.unreadyNodeNum
      name: NotReadyNodes
      type: integer
    - jsonPath: .status.leaderNum
      name: LeaderNodes
      type: integer
    - jsonPath: .status.leaderLastElectedTime
      name: LeaderElectionAge
      type: date
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta2
    schema:
      openAPIV3Schema:
        description: The nodes whose label apps.openyurt.io/nodepool names this pool.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: Annotations for every member.
                type: object
              enableLeaderElection:
                description: Elect leaders, whose yurthub fetches `poolScopeMetadata` for the whole pool.
                type: boolean
              hostNetwork:
                description: The pool has no pod network. It cannot change, and a Cloud pool cannot have it.
                type: boolean
              interConnectivity:
                description: The members can reach each other. It cannot change.
                type: boolean
              labels:
                additionalProperties:
                  type: string
                description: Labels for every member.
                type: object
              leaderElectionStrategy:
                description: random (the default), or mark to elect only among `leaderNodeLabelSelector`.
                type: string
              leaderNodeLabelSelector:
                additionalProperties:
                  type: string
                description: The labels that a leader must have under the mark strategy.
                type: object
              leaderReplicas:
                description: How many leaders to elect; 1 by default.
                format: int32
                type: integer
              poolScopeMetadata:
                description: The resources that leaders fetch for the pool.
                items:
                  properties:
                    group:
                      description: Empty for the core group.
                      type: string
                    resource:
                      description: The plural name, such as services.
                      type: string
                    version:
                      type: string
                  required:
                  - group
                  - version
                  - resource
                  type: object
                type: array
              taints:
                description: Taints for every member.
                items:
                  description: Keeps pods that do not tolerate it off a node.
                  properties:
                    effect:
                      description: NoSchedule, PreferNoSchedule or NoExecute.
                      type: string
                    key:
                      type: string
                    timeAdded:
                      format: date-time
                      type: string
                    value:
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
              type:
                description: Edge (the default) or Cloud. It cannot change.
                type: string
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
              leaderEndpoints:
                items:
                  properties:
                    address:
                      description: The node's InternalIP.
                      type: string
                    nodeName:
                      type: string
                  required:
                  - nodeName
                  - address
                  type: object
                type: array
              leaderLastElectedTime:
                description: When the set of leaders last changed.
                format: date-time
                type: string
              leaderNum:
                description: The length of `leaderEndpoints`.
                format: int32
                type: integer
              nodes:
                description: Every member, sorted.
                items:
                  type: string
                type: array
              observedGeneration:
                description: The generation that the conditions describe.
                format: int64
                type: integer
              readyNodeNum:
                description: The members that are Ready.
                format: int32
                type: integer
              unreadyNodeNum:
                description: The other members.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

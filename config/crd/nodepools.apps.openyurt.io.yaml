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
        description: |-
          A NodePool is the nodes of one site, such as a shop or a factory. It gives them labels, annotations and taints, and
          workloads are placed by it. A node joins the pool when its label `apps.openyurt.io/nodepool` has the pool's name.
          This is an older version, which lacks the fields for hub leaders.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the pool is, and what it gives to its nodes.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: |-
                  Every node of the pool gets these annotations, and loses them when it leaves. A node's own value for the same
                  key is overwritten, and restored later.
                type: object
              labels:
                additionalProperties:
                  type: string
                description: |-
                  Every node of the pool gets these labels, and loses them when it leaves. A node's own value for the same key is
                  overwritten, and restored later. Labels that the system sets, such as `kubernetes.io/hostname`, are refused.
                type: object
              selector:
                description: >-
                  This selector is stored but has no effect. A node joins a pool by its label
                  `apps.openyurt.io/nodepool` alone.
                properties:
                  matchExpressions:
                    description: >-
                      An object must also meet each of these requirements, which can allow several
                      values or rule values out.
                    items:
                      description: A requirement tests one label of an object.
                      properties:
                        key:
                          description: This is the key of the label to test.
                          type: string
                        operator:
                          description: |-
                            This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                            or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                          type: string
                        values:
                          description: >-
                            These are the values for `In` and `NotIn`, which need at least one. Leave them
                            out for the other operators.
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
                    description: An object must have each of these labels, with exactly the value given here.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              taints:
                description: |-
                  Every node of the pool gets these taints, and loses them when it leaves. If a node has a taint of its own with
                  the same key and effect, it keeps that one. Taints that the system sets, such as `node.kubernetes.io/not-ready`,
                  are refused.
                items:
                  description: A taint keeps the pods that do not tolerate it off a node.
                  properties:
                    effect:
                      description: |-
                        This says what happens to a pod that does not tolerate the taint. With `NoSchedule` it is not scheduled to the
                        node, with `PreferNoSchedule` it is scheduled there only as a last resort, and with `NoExecute` it is also
                        evicted.
                      type: string
                    key:
                      description: The taint's key, which has the form of a label's key.
                      type: string
                    timeAdded:
                      description: The time at which a `NoExecute` taint was added. Leave it out in a NodePool.
                      format: date-time
                      type: string
                    value:
                      description: The taint's value, which has the form of a label's value. It may be left out.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
              type:
                description: |-
                  The type is `Edge`, the default, for nodes at a remote site, or `Cloud` for nodes beside the control plane. A
                  node that joins an Edge pool gets yurthub, the agent that lets it work offline. The type cannot change.
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the manager last saw of the pool's nodes.
            properties:
              conditions:
                description: |-
                  The conditions say whether the pool is in order and its nodes are Ready. A pool with site autonomy also has
                  `SiteConnected`, and one that elects hub leaders has `LeaderReady`.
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
              nodes:
                description: The names of the pool's nodes, in alphabetical order.
                items:
                  type: string
                type: array
              observedGeneration:
                description: >-
                  The `metadata.generation` of the pool that this status describes. It is -1
                  until the manager has seen the pool.
                format: int64
                type: integer
              readyNodeNum:
                description: The number of the pool's nodes that are Ready.
                format: int32
                type: integer
              unreadyNodeNum:
                description: The number of the pool's nodes that are not Ready, offline ones included.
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
        description: |-
          A NodePool is the nodes of one site, such as a shop or a factory. It gives them labels, annotations and taints, and
          workloads are placed by it. A node joins the pool when its label `apps.openyurt.io/nodepool` has the pool's name.
          This is an older version, which lacks the fields for hub leaders.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the pool is, and what it gives to its nodes.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: |-
                  Every node of the pool gets these annotations, and loses them when it leaves. A node's own value for the same
                  key is overwritten, and restored later.
                type: object
              hostNetwork:
                description: |-
                  Set this to true if the site has no pod network, so that only pods on the host network can run there. Its nodes
                  then get the label `nodepool.openyurt.io/hostnetwork=true`. The default is false. It cannot change, and a Cloud
                  pool cannot have it.
                type: boolean
              labels:
                additionalProperties:
                  type: string
                description: |-
                  Every node of the pool gets these labels, and loses them when it leaves. A node's own value for the same key is
                  overwritten, and restored later. Labels that the system sets, such as `kubernetes.io/hostname`, are refused.
                type: object
              taints:
                description: |-
                  Every node of the pool gets these taints, and loses them when it leaves. If a node has a taint of its own with
                  the same key and effect, it keeps that one. Taints that the system sets, such as `node.kubernetes.io/not-ready`,
                  are refused.
                items:
                  description: A taint keeps the pods that do not tolerate it off a node.
                  properties:
                    effect:
                      description: |-
                        This says what happens to a pod that does not tolerate the taint. With `NoSchedule` it is not scheduled to the
                        node, with `PreferNoSchedule` it is scheduled there only as a last resort, and with `NoExecute` it is also
                        evicted.
                      type: string
                    key:
                      description: The taint's key, which has the form of a label's key.
                      type: string
                    timeAdded:
                      description: The time at which a `NoExecute` taint was added. Leave it out in a NodePool.
                      format: date-time
                      type: string
                    value:
                      description: The taint's value, which has the form of a label's value. It may be left out.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
              type:
                description: |-
                  The type is `Edge`, the default, for nodes at a remote site, or `Cloud` for nodes beside the control plane. A
                  node that joins an Edge pool gets yurthub, the agent that lets it work offline. The type cannot change.
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the manager last saw of the pool's nodes.
            properties:
              conditions:
                description: |-
                  The conditions say whether the pool is in order and its nodes are Ready. A pool with site autonomy also has
                  `SiteConnected`, and one that elects hub leaders has `LeaderReady`.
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
              nodes:
                description: The names of the pool's nodes, in alphabetical order.
                items:
                  type: string
                type: array
              observedGeneration:
                description: >-
                  The `metadata.generation` of the pool that this status describes. It is -1
                  until the manager has seen the pool.
                format: int64
                type: integer
              readyNodeNum:
                description: The number of the pool's nodes that are Ready.
                format: int32
                type: integer
              unreadyNodeNum:
                description: The number of the pool's nodes that are not Ready, offline ones included.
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
        description: |-
          A NodePool is the nodes of one site, such as a shop or a factory. It gives them labels, annotations and taints, and
          workloads are placed by it. A node joins the pool when its label `apps.openyurt.io/nodepool` has the pool's name.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What the pool is, and what it gives to its nodes.
            properties:
              annotations:
                additionalProperties:
                  type: string
                description: |-
                  Every node of the pool gets these annotations, and loses them when it leaves. A node's own value for the same
                  key is overwritten, and restored later.
                type: object
              enableLeaderElection:
                description: |-
                  Set this to true to elect hub leaders: nodes whose yurthub fetches the resources in `poolScopeMetadata` once,
                  and serves them to the pool's other nodes. The default is false.
                type: boolean
              hostNetwork:
                description: |-
                  Set this to true if the site has no pod network, so that only pods on the host network can run there. Its nodes
                  then get the label `nodepool.openyurt.io/hostnetwork=true`. The default is false. It cannot change, and a Cloud
                  pool cannot have it.
                type: boolean
              interConnectivity:
                description: |-
                  Set this to true if the pool's nodes can reach each other directly. The yurthubs of the pool are told so. The
                  default is false, and it cannot change.
                type: boolean
              labels:
                additionalProperties:
                  type: string
                description: |-
                  Every node of the pool gets these labels, and loses them when it leaves. A node's own value for the same key is
                  overwritten, and restored later. Labels that the system sets, such as `kubernetes.io/hostname`, are refused.
                type: object
              leaderElectionStrategy:
                description: |-
                  This says which nodes may be hub leaders. With `random`, the default, any Ready node of the pool may. With
                  `mark`, only those that have the labels in `leaderNodeLabelSelector` may.
                type: string
              leaderNodeLabelSelector:
                additionalProperties:
                  type: string
                description: >-
                  A node must have all of these labels to be a hub leader. They count only if
                  `leaderElectionStrategy` is `mark`.
                type: object
              leaderReplicas:
                description: This many hub leaders are elected. The default is 1.
                format: int32
                type: integer
              poolScopeMetadata:
                description: |-
                  Hub leaders fetch these resources for the whole pool. A new pool always gets Services and EndpointSlices here.
                  Each resource must also be in the manager's flag `--allowed-pool-scope-resources`, and Secrets are refused.
                items:
                  properties:
                    group:
                      description: >-
                        The resource's API group, such as `discovery.k8s.io`. It is empty for the core
                        group.
                      type: string
                    resource:
                      description: >-
                        The resource's plural name in lower case, such as `services`. Wildcards and
                        subresources are refused.
                      type: string
                    version:
                      description: The resource's API version, such as `v1`.
                      type: string
                  required:
                  - group
                  - version
                  - resource
                  type: object
                type: array
              taints:
                description: |-
                  Every node of the pool gets these taints, and loses them when it leaves. If a node has a taint of its own with
                  the same key and effect, it keeps that one. Taints that the system sets, such as `node.kubernetes.io/not-ready`,
                  are refused.
                items:
                  description: A taint keeps the pods that do not tolerate it off a node.
                  properties:
                    effect:
                      description: |-
                        This says what happens to a pod that does not tolerate the taint. With `NoSchedule` it is not scheduled to the
                        node, with `PreferNoSchedule` it is scheduled there only as a last resort, and with `NoExecute` it is also
                        evicted.
                      type: string
                    key:
                      description: The taint's key, which has the form of a label's key.
                      type: string
                    timeAdded:
                      description: The time at which a `NoExecute` taint was added. Leave it out in a NodePool.
                      format: date-time
                      type: string
                    value:
                      description: The taint's value, which has the form of a label's value. It may be left out.
                      type: string
                  required:
                  - key
                  - effect
                  type: object
                type: array
              type:
                description: |-
                  The type is `Edge`, the default, for nodes at a remote site, or `Cloud` for nodes beside the control plane. A
                  node that joins an Edge pool gets yurthub, the agent that lets it work offline. The type cannot change.
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the manager last saw of the pool's nodes.
            properties:
              conditions:
                description: |-
                  The conditions say whether the pool is in order and its nodes are Ready. A pool with site autonomy also has
                  `SiteConnected`, and one that elects hub leaders has `LeaderReady`.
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
              leaderEndpoints:
                description: >-
                  The pool's present hub leaders. A leader stays in this list for as long as it
                  qualifies.
                items:
                  properties:
                    address:
                      description: The node's first InternalIP, at which the pool's other yurthubs reach it.
                      type: string
                    nodeName:
                      description: The name of the leader's node.
                      type: string
                  required:
                  - nodeName
                  - address
                  type: object
                type: array
              leaderLastElectedTime:
                description: The time at which the list of hub leaders last changed.
                format: date-time
                type: string
              leaderNum:
                description: The number of hub leaders. It is absent while there are none.
                format: int32
                type: integer
              nodes:
                description: The names of the pool's nodes, in alphabetical order.
                items:
                  type: string
                type: array
              observedGeneration:
                description: >-
                  The `metadata.generation` of the pool that this status describes. It is -1
                  until the manager has seen the pool.
                format: int64
                type: integer
              readyNodeNum:
                description: The number of the pool's nodes that are Ready.
                format: int32
                type: integer
              unreadyNodeNum:
                description: The number of the pool's nodes that are not Ready, offline ones included.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: nodebuckets.apps.openyurt.io
spec:
  group: apps.openyurt.io
  names:
    categories:
    - yurt
    kind: NodeBucket
    listKind: NodeBucketList
    plural: nodebuckets
    shortNames:
    - nb
    singular: nodebucket
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .numNodes
      name: Num-Nodes
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Some of the members of the pool that the label openyurt.io/pool-name names.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          nodes:
            description: In no meaningful order.
            items:
              properties:
                name:
                  description: The node's name.
                  type: string
              type: object
            type: array
          numNodes:
            description: The length of `nodes`.
            format: int32
            type: integer
        required:
        - numNodes
        - nodes
        type: object
    served: true
    storage: true
    subresources:
      status: {}

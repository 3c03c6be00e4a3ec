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
        description: |-
          A NodeBucket lists some of the nodes of one NodePool, which its label `openyurt.io/pool-name` names. The manager
          writes buckets and yurthub reads them, so that a site is sent one small object when a node joins. Do not edit them.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          nodes:
            description: |-
              The nodes in this bucket, in no particular order. The manager puts at most `--max-nodes-per-bucket` in each,
              which is 100 by default.
            items:
              properties:
                name:
                  description: The name of the node.
                  type: string
              type: object
            type: array
          numNodes:
            description: The number of entries in `nodes`.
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

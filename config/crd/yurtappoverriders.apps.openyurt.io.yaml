# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yurtappoverriders.apps.openyurt.io
spec:
  group: apps.openyurt.io
  names:
    categories:
    - yurt
    kind: YurtAppOverrider
    listKind: YurtAppOverriderList
    plural: yurtappoverriders
    shortNames:
    - yao
    singular: yurtappoverrider
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .subject.kind
      name: Subject
      type: string
    - jsonPath: .subject.name
      name: Name
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Changes the workloads of one YurtAppDaemon or YurtAppSet, pool by pool.
        properties:
          apiVersion:
            type: string
          entries:
            description: Applied in order, after a set's own tweaks.
            items:
              properties:
                items:
                  items:
                    properties:
                      image:
                        properties:
                          containerName:
                            type: string
                          imageClaim:
                            type: string
                        required:
                        - containerName
                        - imageClaim
                        type: object
                      replicas:
                        format: int32
                        type: integer
                    type: object
                  type: array
                patches:
                  description: Applied after the items. {{nodepool}} in a value becomes the pool's name.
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
                pools:
                  description: Pool names; * for all, and -name to leave one out.
                  items:
                    type: string
                  type: array
              type: object
            type: array
          kind:
            type: string
          metadata:
            type: object
          subject:
            description: An object in the same namespace. Its kind and name cannot change.
            properties:
              apiVersion:
                type: string
              kind:
                description: YurtAppDaemon or YurtAppSet.
                type: string
              name:
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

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
        description: |-
          A YurtAppOverrider changes the workloads of one YurtAppDaemon or YurtAppSet in some pools, without an edit to that
          object. Each of those can have one overrider.
        properties:
          apiVersion:
            type: string
          entries:
            description: >-
              The changes, each with the pools that get it. They apply in order, after a
              YurtAppSet's own tweaks.
            items:
              properties:
                items:
                  description: Changes to the number of pods or to a container's image. They apply in order.
                  items:
                    properties:
                      image:
                        description: Another image for one container.
                        properties:
                          containerName:
                            description: The name of a container or init container in the subject's template.
                            type: string
                          imageClaim:
                            description: The image that the container runs in these pools.
                            type: string
                        required:
                        - containerName
                        - imageClaim
                        type: object
                      replicas:
                        description: The number of pods in each of these pools.
                        format: int32
                        type: integer
                    type: object
                  type: array
                patches:
                  description: |-
                    JSON Patch operations on each pool's Deployment or StatefulSet. They apply after the items. The text
                    {{nodepool}} in a value becomes the pool's name.
                  items:
                    description: One JSON Patch operation on a pool's Deployment or StatefulSet.
                    properties:
                      operation:
                        description: |-
                          What to do at the path: add, remove or replace. The field must exist for remove and replace, and its parent must
                          exist for add.
                        enum:
                        - add
                        - remove
                        - replace
                        type: string
                      path:
                        description: |-
                          The field to change, as a JSON pointer of at most 32 steps, such as /spec/template/spec/containers/0/args. End
                          it with /- to add to the end of a list.
                        type: string
                      value:
                        description: The new value for add and replace. It may be any JSON.
                        x-kubernetes-preserve-unknown-fields: true
                    required:
                    - operation
                    - path
                    type: object
                  type: array
                pools:
                  description: |-
                    The names of the pools that get these changes. Write * for every pool, and a name with a leading - to leave that
                    pool out.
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
            description: |-
              The YurtAppDaemon or YurtAppSet to change, which must be in the same namespace. Its kind and name cannot change
              later.
            properties:
              apiVersion:
                description: |-
                  The API version of the subject, such as apps.openyurt.io/v1alpha1. The subject is found by its kind and name,
                  whichever version is given.
                type: string
              kind:
                description: The kind of the subject, which is YurtAppDaemon or YurtAppSet.
                type: string
              name:
                description: The name of the subject.
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: envbindings.core.oam.dev
spec:
  group: core.oam.dev
  names:
    categories:
    - yurt
    kind: EnvBinding
    listKind: EnvBindingList
    plural: envbindings
    shortNames:
    - envbind
    singular: envbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.engine
      name: Engine
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: One application, patched for each environment and delivered there.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              appTemplate:
                description: A core.oam.dev/v1beta1 Application, without policies or a workflow.
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
              engine:
                description: ocm (the default), single-cluster or karmada.
                type: string
              envs:
                items:
                  properties:
                    name:
                      type: string
                    patch:
                      description: What differs from the template.
                      properties:
                        components:
                          description: Applied in order.
                          items:
                            properties:
                              name:
                                description: The components to patch; * stands for any run of characters. By default, all.
                                type: string
                              properties:
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              traits:
                                items:
                                  properties:
                                    disable:
                                      description: Remove the component's traits of this type.
                                      type: boolean
                                    properties:
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type:
                                      type: string
                                  required:
                                  - type
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              type:
                                description: >-
                                  Patch only components of this type. With a whole name, it adds the component or
                                  replaces one of another type.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    placement:
                      description: Where it is delivered. By default, to the template's namespace in this cluster.
                      properties:
                        clusterSelector:
                          description: The clusters, for ocm and karmada. By default this cluster, whose name is local.
                          properties:
                            all:
                              description: Choose every managed cluster. Namespaces cannot be chosen this way.
                              type: boolean
                            allowEmpty:
                              description: It is no failure if nothing matches.
                              type: boolean
                            count:
                              description: Choose at most this many matches.
                              format: int32
                              minimum: 1
                              type: integer
                            labels:
                              additionalProperties:
                                type: string
                              description: Choose each that has these labels.
                              type: object
                            name:
                              description: Choose the one of this name.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        namespaceSelector:
                          description: >-
                            The namespace, by default the template's. Labels choose namespaces in this
                            cluster only.
                          properties:
                            all:
                              description: Choose every managed cluster. Namespaces cannot be chosen this way.
                              type: boolean
                            allowEmpty:
                              description: It is no failure if nothing matches.
                              type: boolean
                            count:
                              description: Choose at most this many matches.
                              format: int32
                              minimum: 1
                              type: integer
                            labels:
                              additionalProperties:
                                type: string
                              description: Choose each that has these labels.
                              type: object
                            name:
                              description: Choose the one of this name.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        placementName:
                          description: "For ocm, in place of clusterSelector: an existing Placement in the binding's namespace."
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    selector:
                      properties:
                        components:
                          description: Deliver only these components.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              outputResourcesTo:
                description: Deliver nothing, and copy the record to this ConfigMap.
                properties:
                  name:
                    type: string
                  namespace:
                    description: By default, default.
                    type: string
                required:
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - appTemplate
            - envs
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: -1
            properties:
              author:
                description: With whose rights the binding acts.
                properties:
                  groupsExpireAt:
                    description: From then on, only the rights that the author has by name count.
                    format: date-time
                    type: string
                  name:
                    type: string
                  receipt:
                    description: >-
                      Proves that the manager saw the author's signature on this object while it was
                      new.
                    type: string
                  retains:
                    description: >-
                      Where the spec keeps the meaning that an earlier release gave it. A copy from
                      the author's annotation.
                    items:
                      type: string
                    type: array
                type: object
              clusterDecisions:
                description: The first 500 destinations.
                items:
                  properties:
                    cluster:
                      type: string
                    env:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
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
              earlierRendering:
                description: >-
                  The components, and their traits as COMPONENT/TYPE, that stay as an earlier
                  release rendered them.
                items:
                  type: string
                type: array
              engines:
                description: The engines that may still hold a delivery.
                items:
                  type: string
                type: array
              environments:
                items:
                  description: Destinations are clusters, or namespaces for single-cluster.
                  properties:
                    applied:
                      format: int32
                      type: integer
                    clusters:
                      description: How many destinations were chosen.
                      format: int32
                      type: integer
                    details:
                      description: At most 20 destinations, those that need attention first.
                      items:
                        properties:
                          message:
                            type: string
                          name:
                            type: string
                          readyReplicas:
                            format: int64
                            type: integer
                          replicas:
                            format: int64
                            type: integer
                          state:
                            description: Failed, Pending, Applied, Offline, Ready or Recorded.
                            type: string
                        type: object
                      type: array
                    failed:
                      format: int32
                      type: integer
                    message:
                      description: What is wrong.
                      type: string
                    name:
                      type: string
                    offline:
                      format: int32
                      type: integer
                    ready:
                      format: int32
                      type: integer
                  type: object
                type: array
              inventory:
                description: What single-cluster may have made. An object is listed before it is made.
                items:
                  properties:
                    apiVersion:
                      type: string
                    destination:
                      description: The namespace that the environment chose.
                      type: string
                    env:
                      type: string
                    kind:
                      type: string
                    name:
                      type: string
                    namespace:
                      type: string
                  type: object
                type: array
              observedGeneration:
                format: int64
                type: integer
              phase:
                description: "preparing, rendering, scheduling or finished: the step of the environment that is furthest behind."
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

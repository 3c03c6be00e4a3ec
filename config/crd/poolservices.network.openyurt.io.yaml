# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: poolservices.network.openyurt.io
spec:
  group: network.openyurt.io
  names:
    categories:
    - yurt
    kind: PoolService
    listKind: PoolServiceList
    plural: poolservices
    shortNames:
    - ps
    singular: poolservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.loadBalancerClass
      name: Class
      type: string
    - jsonPath: .status.loadBalancer.ingress[0].ip
      name: Address
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Asks a pool's load-balancer provider to serve a Service. The provider writes
          the status.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              loadBalancerClass:
                description: The Service's class, which names the provider.
                type: string
            type: object
          status:
            properties:
              aggregateToAnnotations:
                additionalProperties:
                  type: string
                description: Annotations for the Service, which gets each key with the prefix "aggregated.".
                type: object
              aggregateToLabels:
                additionalProperties:
                  type: string
                description: Labels for the Service, which gets each key with the prefix "aggregated.".
                type: object
              conditions:
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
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
              loadBalancer:
                description: Where a load balancer listens.
                properties:
                  ingress:
                    items:
                      properties:
                        hostname:
                          type: string
                        ip:
                          type: string
                        ipMode:
                          description: VIP (the default) or Proxy.
                          type: string
                        ports:
                          items:
                            properties:
                              error:
                                description: What is wrong with this port, if anything.
                                type: string
                              port:
                                format: int32
                                type: integer
                              protocol:
                                type: string
                            required:
                            - port
                            - protocol
                            type: object
                          type: array
                      type: object
                    type: array
                type: object
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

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
        description: |-
          A PoolService asks the load-balancer provider of one pool to serve one Service. The manager creates one for each
          pool that a Service selects with the annotation service.openyurt.io/nodepool-labelselector, and gathers what the
          providers report on that Service.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which provider should serve the pool. The manager writes this.
            properties:
              loadBalancerClass:
                description: A copy of the Service's loadBalancerClass, which names the provider.
                type: string
            type: object
          status:
            description: What the pool's provider reports. The manager reads it and never writes it.
            properties:
              aggregateToAnnotations:
                additionalProperties:
                  type: string
                description: |-
                  Annotations for the Service, which gets each key with the prefix "aggregated.". The distinct values of all pools
                  are joined by commas.
                type: object
              aggregateToLabels:
                additionalProperties:
                  type: string
                description: |-
                  Labels for the Service, which gets each key with the prefix "aggregated.". A label is left out if two pools
                  report different values for it.
                type: object
              conditions:
                description: The provider's own conditions, which the manager does not read.
                items:
                  properties:
                    lastTransitionTime:
                      description: When the status last changed.
                      format: date-time
                      type: string
                    message:
                      description: The cause of the present status, for people to read.
                      type: string
                    observedGeneration:
                      description: The generation of the PoolService that the condition describes.
                      format: int64
                      type: integer
                    reason:
                      description: The cause of the present status, as one word in CamelCase.
                      type: string
                    status:
                      description: Whether the condition holds. It is True, False or Unknown.
                      type: string
                    type:
                      default: ""
                      description: The name of the condition, which the provider chooses.
                      type: string
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              loadBalancer:
                description: The pool's load balancer.
                properties:
                  ingress:
                    description: |-
                      The addresses at which the load balancer listens. They are copied to the Service's status, together with those
                      of the other pools.
                    items:
                      properties:
                        hostname:
                          description: The DNS name of the load balancer in lower case, if it has one.
                          type: string
                        ip:
                          description: The IP address of the load balancer, if it has one.
                          type: string
                        ipMode:
                          description: |-
                            How traffic for the ip arrives. With VIP, which is the default, it reaches the node still addressed to that IP.
                            With Proxy, the load balancer addresses it to the node or the pod. It can be given only with an ip.
                          type: string
                        ports:
                          description: The state of each of the Service's ports at this address.
                          items:
                            properties:
                              error:
                                description: What is wrong with this port, if anything is.
                                type: string
                              port:
                                description: The number of the port.
                                format: int32
                                type: integer
                              protocol:
                                description: The protocol of the port, which is TCP, UDP or SCTP.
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

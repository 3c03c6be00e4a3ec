# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deviceservices.iot.openyurt.io
spec:
  group: iot.openyurt.io
  names:
    categories:
    - yurt
    kind: DeviceService
    listKind: DeviceServiceList
    plural: deviceservices
    shortNames:
    - dsvc
    singular: deviceservice
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodePool
      name: NodePool
      type: string
    - jsonPath: .status.synced
      name: Synced
      type: boolean
    - jsonPath: .spec.managed
      name: Managed
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A device service in the EdgeX of one pool.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              adminState:
                description: LOCKED or UNLOCKED.
                type: string
              baseAddress:
                description: The URL at which EdgeX calls the service.
                type: string
              description:
                type: string
              labels:
                description: Labels in EdgeX.
                items:
                  type: string
                type: array
              managed:
                description: Whether EdgeX follows this spec. Otherwise the spec follows EdgeX.
                type: boolean
              nodePool:
                description: The pool whose EdgeX has this service.
                type: string
            type: object
          status:
            properties:
              adminState:
                type: string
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
              edgeId:
                description: Its id in EdgeX.
                type: string
              lastConnected:
                description: Milliseconds since 1970, as of the last change to this status. EdgeX 2 only.
                format: int64
                type: integer
              lastReported:
                description: Milliseconds since 1970, as of the last change to this status. EdgeX 2 only.
                format: int64
                type: integer
              synced:
                description: Whether EdgeX has this service.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

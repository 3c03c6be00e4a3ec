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
        description: |-
          A DeviceService is a program in the EdgeX of one node pool that talks to devices in their own protocol, such as
          Modbus. The object holds its registration in EdgeX, and does not run the program.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How the service is registered in EdgeX.
            properties:
              adminState:
                description: |-
                  `LOCKED` takes the service out of use, and `UNLOCKED` allows it. If it is left out, EdgeX keeps its state, and a
                  new service is `UNLOCKED`.
                type: string
              baseAddress:
                description: >-
                  The URL at which EdgeX calls the service, such as
                  `http://edgex-device-rest:59986`.
                type: string
              description:
                description: >-
                  Free text about the service. If it is left out, EdgeX keeps the description
                  that it has.
                type: string
              labels:
                description: |-
                  The labels of the service in EdgeX, which are plain words and not Kubernetes labels. If it is left out, EdgeX
                  keeps its labels.
                items:
                  type: string
                type: array
              managed:
                description: |-
                  If true, EdgeX follows this spec, and deleting the object deletes the service in EdgeX. If false, which is the
                  default, the spec follows EdgeX.
                type: boolean
              nodePool:
                description: >-
                  The name of the node pool whose EdgeX has this service. Only the dock of that
                  pool acts on the object.
                type: string
            type: object
          status:
            description: What the dock, a program that runs at the site, last found in EdgeX.
            properties:
              adminState:
                description: Whether the service is `LOCKED` or `UNLOCKED` in EdgeX.
                type: string
              conditions:
                description: Whether EdgeX has the service, and whether it follows the spec.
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
              edgeId:
                description: The id that EdgeX gave the service.
                type: string
              lastConnected:
                description: |-
                  When the service last connected, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
                  along with another change of this status.
                format: int64
                type: integer
              lastReported:
                description: |-
                  When the service last sent data, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
                  along with another change of this status.
                format: int64
                type: integer
              synced:
                description: >-
                  True if EdgeX has this service. It keeps its value while EdgeX cannot be
                  reached.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

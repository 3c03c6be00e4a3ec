# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: devices.iot.openyurt.io
spec:
  group: iot.openyurt.io
  names:
    categories:
    - yurt
    kind: Device
    listKind: DeviceList
    plural: devices
    shortNames:
    - dev
    singular: device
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
        description: A device in the EdgeX of one pool.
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
              description:
                type: string
              deviceProperties:
                additionalProperties:
                  properties:
                    desiredValue:
                      description: Nothing is set while this is empty.
                      type: string
                    name:
                      description: The command that sets it; the entry's key if empty.
                      type: string
                    putURL:
                      description: >-
                        Another command of this device to set it through, as a URL on the dock's
                        core-command.
                      type: string
                  type: object
                description: Values to keep set while the device is managed, UP and UNLOCKED.
                type: object
              labels:
                description: Labels in EdgeX.
                items:
                  type: string
                type: array
              location:
                type: string
              managed:
                description: Whether EdgeX follows this spec. Otherwise the spec follows EdgeX.
                type: boolean
              nodePool:
                description: The pool whose EdgeX has this device.
                type: string
              notify:
                description: Has no effect.
                type: boolean
              operatingState:
                description: UP, DOWN or UNKNOWN.
                type: string
              profileName:
                description: The device profile's name in EdgeX.
                type: string
              protocols:
                additionalProperties:
                  additionalProperties:
                    type: string
                  type: object
                description: "How to reach the device: the properties of each protocol. EdgeX needs at least one protocol."
                type: object
              serviceName:
                description: The device service's name in EdgeX.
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
              deviceProperties:
                additionalProperties:
                  properties:
                    actualValue:
                      type: string
                    getURL:
                      description: Where it was read.
                      type: string
                    name:
                      type: string
                  type: object
                description: The last reading of each command.
                type: object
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
              operatingState:
                type: string
              synced:
                description: Whether EdgeX has this device.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

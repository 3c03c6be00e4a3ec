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
        description: |-
          A Device is a sensor or an actuator in the EdgeX of one node pool. The dock, a program that runs at the site,
          creates a Device for each one that EdgeX has, shows its readings, and sets the values that you ask for.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: How EdgeX reaches the device, and which values to set on it.
            properties:
              adminState:
                description: |-
                  `LOCKED` takes the device out of use, and `UNLOCKED` allows it. If it is left out, EdgeX keeps its state, and a
                  new device is `UNLOCKED`.
                type: string
              description:
                description: >-
                  Free text about the device. If it is left out, EdgeX keeps the description that
                  it has.
                type: string
              deviceProperties:
                additionalProperties:
                  properties:
                    desiredValue:
                      description: |-
                        The value to set, as text. For a command of several resources it is a JSON object with a field for each. Nothing
                        is set while it is empty.
                      type: string
                    name:
                      description: >-
                        The name of the command that sets the value. The default is the key of this
                        entry.
                      type: string
                    putURL:
                      description: |-
                        The URL of another command through which to set the value. It must name a command of this device on the
                        core-command that the dock is configured with.
                      type: string
                  type: object
                description: |-
                  The values to keep set on the device, by the name of the command that sets each. They are set only while the
                  device is managed, `UP` and `UNLOCKED`.
                type: object
              labels:
                description: |-
                  The labels of the device in EdgeX, which are plain words and not Kubernetes labels. If it is left out, EdgeX
                  keeps its labels.
                items:
                  type: string
                type: array
              location:
                description: >-
                  Where the device is, as free text or as a JSON object. If it is left out, EdgeX
                  keeps the location that it has.
                type: string
              managed:
                description: |-
                  If true, EdgeX follows this spec, and deleting the object deletes the device in EdgeX. If false, which is the
                  default, the spec follows EdgeX.
                type: boolean
              nodePool:
                description: >-
                  The name of the node pool whose EdgeX has this device. Only the dock of that
                  pool acts on the object.
                type: string
              notify:
                description: >-
                  This field is accepted so that objects written for OpenYurt stay valid. It has
                  no effect.
                type: boolean
              operatingState:
                description: |-
                  Whether the device works: `UP`, `DOWN` or `UNKNOWN`. If it is left out, EdgeX keeps its state, and a new device
                  is `UNKNOWN`.
                type: string
              profileName:
                description: |-
                  The name, in EdgeX, of the profile that lists what this device can read and set. Only EdgeX 4.0 takes a device
                  without one.
                type: string
              protocols:
                additionalProperties:
                  additionalProperties:
                    type: string
                  type: object
                description: |-
                  How to reach the device. Each key names a protocol, such as `modbus-tcp`, and holds its settings, such as an
                  address and a port. Before 4.0, EdgeX needs at least one protocol.
                type: object
              serviceName:
                description: The name, in EdgeX, of the device service that talks to this device.
                type: string
            type: object
          status:
            description: What the dock last found in EdgeX and read from the device.
            properties:
              adminState:
                description: Whether the device is `LOCKED` or `UNLOCKED` in EdgeX.
                type: string
              conditions:
                description: >-
                  Whether EdgeX has the device, whether it follows the spec, and whether the
                  device can be read.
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
              deviceProperties:
                additionalProperties:
                  properties:
                    actualValue:
                      description: |-
                        The value that was last read, as text of at most 1,024 bytes. For a command of several resources it is a JSON
                        object, which may be longer.
                      type: string
                    getURL:
                      description: The URL on EdgeX's core-command at which the value was read.
                      type: string
                    name:
                      description: The name of the command that was read.
                      type: string
                  type: object
                description: The last reading of each command, by the name of the command.
                type: object
              edgeId:
                description: The id that EdgeX gave the device.
                type: string
              lastConnected:
                description: |-
                  When the device last connected, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
                  along with another change of this status.
                format: int64
                type: integer
              lastReported:
                description: |-
                  When the device last sent data, in milliseconds since 1970. Only EdgeX 2 reports it, and it is updated only
                  along with another change of this status.
                format: int64
                type: integer
              operatingState:
                description: Whether the device is `UP`, `DOWN` or `UNKNOWN` in EdgeX.
                type: string
              synced:
                description: True if EdgeX has this device. It keeps its value while EdgeX cannot be reached.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

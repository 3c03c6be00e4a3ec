# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: deviceprofiles.iot.openyurt.io
spec:
  group: iot.openyurt.io
  names:
    categories:
    - yurt
    kind: DeviceProfile
    listKind: DeviceProfileList
    plural: deviceprofiles
    shortNames:
    - dp
    singular: deviceprofile
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.nodePool
      name: NodePool
      type: string
    - jsonPath: .status.synced
      name: Synced
      type: boolean
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A DeviceProfile lists what one model of device can read and set, in the EdgeX of one node pool. An edit in
          Kubernetes or in EdgeX reaches the other side. If both changed, Kubernetes wins.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The values and commands of this model of device.
            properties:
              description:
                description: Free text about the profile.
                type: string
              deviceCommands:
                description: Further commands, each of which reads or sets several resources at once.
                items:
                  description: Reads or sets several resources at once.
                  properties:
                    isHidden:
                      description: >-
                        If true, EdgeX does not offer the command, so the dock neither reads nor sets
                        it. The default is false.
                      type: boolean
                    name:
                      description: The name of the command. A Device uses it as a key of `deviceProperties`.
                      type: string
                    readWrite:
                      description: Whether the command can be read (`R`), set (`W`) or both (`RW`).
                      type: string
                    resourceOperations:
                      description: The resources that the command reads or sets.
                      items:
                        properties:
                          defaultValue:
                            description: >-
                              The value that the device service writes to this resource when a request leaves
                              it out.
                            type: string
                          deviceResource:
                            description: The name of one of this profile's `deviceResources`.
                            type: string
                          mappings:
                            additionalProperties:
                              type: string
                            description: |-
                              Translates the values of a text resource. Each key is a value on the device, and its value is what EdgeX shows
                              in its place.
                            type: object
                        type: object
                      type: array
                  type: object
                type: array
              deviceResources:
                description: >-
                  The single values that a device has, such as a temperature. Each one that is
                  not hidden is also a command.
                items:
                  description: One value of a device.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: >-
                        What the device service needs to find the value on the device, such as the
                        number of a register.
                      type: object
                    description:
                      description: Free text about the resource.
                      type: string
                    isHidden:
                      description: |-
                        If true, the resource has no command of its own and is reached only through `deviceCommands`. The default is
                        false.
                      type: boolean
                    name:
                      description: The name of the resource, which is unique within the profile.
                      type: string
                    properties:
                      description: >-
                        The type and range of the value, and how it is converted. Numbers are written
                        as text.
                      properties:
                        assertion:
                          description: >-
                            The value that every reading should have. The device service treats any other
                            as a fault of the device.
                          type: string
                        base:
                          description: A number that is raised to the power of each raw reading.
                          type: string
                        defaultValue:
                          description: The value that the device service writes when a request names none.
                          type: string
                        mask:
                          description: |-
                            A bit mask that is applied to each raw reading, as a whole number. From EdgeX 3 it may also be written like
                            `0xFF`.
                          type: string
                        maximum:
                          description: The highest value that may be set, as a number in quotes.
                          type: string
                        mediaType:
                          description: The media type of a binary value, such as `image/png`.
                          type: string
                        minimum:
                          description: The lowest value that may be set, as a number in quotes.
                          type: string
                        offset:
                          description: A number that is added to each reading after it is scaled.
                          type: string
                        readWrite:
                          description: Whether the value can be read (`R`), set (`W`) or both (`RW`).
                          type: string
                        scale:
                          description: A number by which each raw reading is multiplied.
                          type: string
                        shift:
                          description: The number of bits by which each raw reading is shifted.
                          type: string
                        units:
                          description: The unit of the value, such as `Celsius`.
                          type: string
                        valueType:
                          description: EdgeX's type for the value, such as `Bool`, `String`, `Int32` or `Float64`.
                          type: string
                      type: object
                    tag:
                      description: >-
                        This field is accepted so that objects written for OpenYurt stay valid. It has
                        no effect.
                      type: string
                  type: object
                type: array
              labels:
                description: >-
                  The labels of the profile in EdgeX, which are plain words and not Kubernetes
                  labels.
                items:
                  type: string
                type: array
              manufacturer:
                description: Who makes the devices.
                type: string
              model:
                description: The maker's name for this model of device.
                type: string
              nodePool:
                description: >-
                  The name of the node pool whose EdgeX has this profile. Only the dock of that
                  pool acts on the object.
                type: string
            type: object
          status:
            description: What the dock, a program that runs at the site, last found in EdgeX.
            properties:
              id:
                description: The id that EdgeX gave the profile.
                type: string
              synced:
                description: >-
                  True if EdgeX has this profile. It keeps its value while EdgeX cannot be
                  reached.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

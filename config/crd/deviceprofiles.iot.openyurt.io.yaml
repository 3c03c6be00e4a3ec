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
        description: >-
          A device profile in the EdgeX of one pool. An edit on either side reaches the
          other.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              description:
                type: string
              deviceCommands:
                items:
                  description: Reads or sets several resources at once.
                  properties:
                    isHidden:
                      type: boolean
                    name:
                      type: string
                    readWrite:
                      description: R, W or RW.
                      type: string
                    resourceOperations:
                      items:
                        properties:
                          defaultValue:
                            type: string
                          deviceResource:
                            description: The name of one of this profile's resources.
                            type: string
                          mappings:
                            additionalProperties:
                              type: string
                            type: object
                        type: object
                      type: array
                  type: object
                type: array
              deviceResources:
                items:
                  description: One value of a device.
                  properties:
                    attributes:
                      additionalProperties:
                        type: string
                      description: What the device service needs to find the value, such as a register.
                      type: object
                    description:
                      type: string
                    isHidden:
                      description: A hidden resource has no command of its own.
                      type: boolean
                    name:
                      type: string
                    properties:
                      description: The type and range of a value. Numbers are written as text.
                      properties:
                        assertion:
                          type: string
                        base:
                          type: string
                        defaultValue:
                          type: string
                        mask:
                          type: string
                        maximum:
                          type: string
                        mediaType:
                          type: string
                        minimum:
                          type: string
                        offset:
                          type: string
                        readWrite:
                          description: R, W or RW.
                          type: string
                        scale:
                          type: string
                        shift:
                          type: string
                        units:
                          type: string
                        valueType:
                          description: Such as Bool, String, Int32 or Float64.
                          type: string
                      type: object
                    tag:
                      description: Has no effect.
                      type: string
                  type: object
                type: array
              labels:
                description: Labels in EdgeX.
                items:
                  type: string
                type: array
              manufacturer:
                type: string
              model:
                type: string
              nodePool:
                description: The pool whose EdgeX has this profile.
                type: string
            type: object
          status:
            properties:
              id:
                description: Its id in EdgeX.
                type: string
              synced:
                description: Whether EdgeX has this profile.
                type: boolean
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: platformadmins.iot.openyurt.io
spec:
  conversion:
    strategy: Webhook
    webhook:
      clientConfig:
        service:
          name: yurt-manager-webhook-service
          namespace: kube-system
          path: /convert
          port: 443
      conversionReviewVersions:
      - v1
      - v1beta1
  group: iot.openyurt.io
  names:
    categories:
    - yurt
    kind: PlatformAdmin
    listKind: PlatformAdminList
    plural: platformadmins
    shortNames:
    - pa
    singular: platformadmin
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .status.readyComponentNum
      name: ReadyComponentNum
      type: integer
    - jsonPath: .status.unreadyComponentNum
      name: UnreadyComponentNum
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1alpha2
    schema:
      openAPIV3Schema:
        description: |-
          A PlatformAdmin installs EdgeX Foundry, a platform that talks to sensors and other devices, in a node pool. This
          version is deprecated. Use v1beta1, which takes a list of pools.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which EdgeX to run, and where.
            properties:
              components:
                description: |-
                  The components to run beside those that the release requires, at most 200. Add `yurt-iot-dock` to manage the
                  site's devices as Kubernetes objects.
                items:
                  properties:
                    name:
                      description: |-
                        The name of a component that the manager knows, such as `edgex-core-data`, or of an entry that you wrote in the
                        ConfigMap `platformadmin-framework`.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              imageRegistry:
                description: |-
                  The registry and path that replace `openyurt` in the images of EdgeX components that are added from now on.
                  Components that run already keep their images.
                type: string
              platform:
                description: The IoT platform to run. The only value is `edgex`, which is the default.
                type: string
              poolName:
                description: |-
                  The name of the first node pool that gets an EdgeX. Any further pools are in the annotation
                  `AdditionalNodepools`, as a JSON list.
                type: string
              security:
                description: |-
                  Whether EdgeX runs in its secure mode. The default is false. It can be true only in a namespace that runs the
                  secure mode already, because that mode cannot be installed anew.
                type: boolean
              version:
                description: |-
                  The EdgeX release to install, in lower case: `napa` (3.1), which is the default, or `minnesota` (3.0). The older
                  releases `hanoi` to `levski` keep running where they are installed already. Changing this field does not upgrade
                  an EdgeX that runs.
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: How far the components have come. The manager writes it.
            properties:
              conditions:
                description: |-
                  Whether the components and their ConfigMaps are available, and whether anything runs otherwise than the spec
                  says.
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
              initialized:
                description: True once the manager has looked at this PlatformAdmin.
                type: boolean
              observedGeneration:
                description: >-
                  The `metadata.generation` that this status describes. It is -1 until the
                  manager has seen the object.
                format: int64
                type: integer
              ready:
                description: |-
                  True when every component is ready in every listed pool that exists. Unlike the condition `Ready`, this also
                  waits for sites that are offline.
                type: boolean
              readyComponentNum:
                description: How many components are ready in every pool. It is left out when there are none.
                format: int32
                type: integer
              unreadyComponentNum:
                description: >-
                  How many components are not ready in at least one pool. It is left out when
                  there are none.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.ready
      name: Ready
      type: boolean
    - jsonPath: .status.readyComponentNum
      name: ReadyComponentNum
      type: integer
    - jsonPath: .status.unreadyComponentNum
      name: UnreadyComponentNum
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          A PlatformAdmin installs EdgeX Foundry, a platform that talks to sensors and other devices, in each of the node
          pools that it lists. Every pool gets an EdgeX of its own.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: Which EdgeX to run, and where.
            properties:
              components:
                description: |-
                  The components to run beside those that the release requires, at most 200. Add `yurt-iot-dock` to manage the
                  site's devices as Kubernetes objects.
                items:
                  properties:
                    name:
                      description: |-
                        The name of a component that the manager knows, such as `edgex-core-data`, or of an entry that you wrote in the
                        ConfigMap `platformadmin-framework`.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              imageRegistry:
                description: |-
                  The registry and path that replace `openyurt` in the images of EdgeX components that are added from now on.
                  Components that run already keep their images.
                type: string
              nodepools:
                description: |-
                  The names of the node pools that each get an EdgeX, at most 5,000. Each pool must exist and be in no other
                  PlatformAdmin. While the list is empty, nothing is started or stopped.
                items:
                  type: string
                type: array
              platform:
                description: The IoT platform to run. The only value is `edgex`, which is the default.
                type: string
              security:
                description: |-
                  Whether EdgeX runs in its secure mode. The default is false. It can be true only in a namespace that runs the
                  secure mode already, because that mode cannot be installed anew.
                type: boolean
              version:
                description: |-
                  The EdgeX release to install, in lower case: `napa` (3.1), which is the default, or `minnesota` (3.0). The older
                  releases `hanoi` to `levski` keep running where they are installed already. Changing this field does not upgrade
                  an EdgeX that runs.
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            description: How far the components have come. The manager writes it.
            properties:
              conditions:
                description: |-
                  Whether the components and their ConfigMaps are available, and whether anything runs otherwise than the spec
                  says.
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
              initialized:
                description: True once the manager has looked at this PlatformAdmin.
                type: boolean
              observedGeneration:
                description: >-
                  The `metadata.generation` that this status describes. It is -1 until the
                  manager has seen the object.
                format: int64
                type: integer
              ready:
                description: |-
                  True when every component is ready in every listed pool that exists. Unlike the condition `Ready`, this also
                  waits for sites that are offline.
                type: boolean
              readyComponentNum:
                description: How many components are ready in every pool. It is left out when there are none.
                format: int32
                type: integer
              unreadyComponentNum:
                description: >-
                  How many components are not ready in at least one pool. It is left out when
                  there are none.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

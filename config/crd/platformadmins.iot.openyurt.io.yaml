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
        description: Runs EdgeX Foundry in a pool.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              components:
                items:
                  properties:
                    name:
                      description: >-
                        A name from the catalogue, or of an entry in the ConfigMap
                        platformadmin-framework.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              imageRegistry:
                type: string
              platform:
                type: string
              poolName:
                description: >-
                  The first pool. Any others are in the annotation AdditionalNodepools, as a JSON
                  list.
                type: string
              security:
                type: boolean
              version:
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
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
              initialized:
                type: boolean
              observedGeneration:
                format: int64
                type: integer
              ready:
                description: Every component is ready in every pool.
                type: boolean
              readyComponentNum:
                format: int32
                type: integer
              unreadyComponentNum:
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
        description: Runs EdgeX Foundry in some pools.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            properties:
              components:
                description: What to run beside the release's required components.
                items:
                  properties:
                    name:
                      description: >-
                        A name from the catalogue, or of an entry in the ConfigMap
                        platformadmin-framework.
                      type: string
                  required:
                  - name
                  type: object
                type: array
              imageRegistry:
                description: Replaces openyurt in the images of the components that are added from now on.
                type: string
              nodepools:
                description: Each pool gets an EdgeX of its own. A pool can be in one PlatformAdmin only.
                items:
                  type: string
                type: array
              platform:
                description: edgex.
                type: string
              security:
                description: >-
                  EdgeX's secure mode. It keeps running where it is installed, and cannot be
                  installed anew.
                type: boolean
              version:
                description: "The EdgeX release: napa, the default, or minnesota. An older one keeps running where it is installed."
                type: string
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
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
              initialized:
                type: boolean
              observedGeneration:
                format: int64
                type: integer
              ready:
                description: Every component is ready in every pool.
                type: boolean
              readyComponentNum:
                format: int32
                type: integer
              unreadyComponentNum:
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: clusterconfigurations.installer.kubesphere.io
spec:
  group: installer.kubesphere.io
  names:
    categories:
    - yurt
    kind: ClusterConfiguration
    listKind: ClusterConfigurationList
    plural: clusterconfigurations
    shortNames:
    - cc
    singular: clusterconfiguration
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A ClusterConfiguration switches KubeEdge's CloudCore on and configures it. The kind comes from KubeSphere, which
          need not be installed. Only the one named `ks-installer` in the namespace `kubesphere-system` is acted on.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: |-
              The settings of the cluster's components. The manager reads `edgeruntime`, or else the older `kubeedge`, and
              also `local_registry` and `zone`. Other programs keep their own keys here, so it has no schema.
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: |-
              What each component reports. The manager writes only `edgeruntime`, which holds CloudCore's state, version,
              addresses, ports, warnings and conditions.
            type: object
            x-kubernetes-preserve-unknown-fields: true
        type: object
    served: true
    storage: true

# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: envbindings.core.oam.dev
spec:
  group: core.oam.dev
  names:
    categories:
    - yurt
    kind: EnvBinding
    listKind: EnvBindingList
    plural: envbindings
    shortNames:
    - envbind
    singular: envbinding
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.engine
      name: Engine
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          An EnvBinding delivers one application to many clusters or namespaces. It holds the application once, with a list of
          environments. Each environment says where the application goes and what differs there.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: >-
              The application and its environments. The binding acts with the rights of
              whoever last edited this.
            properties:
              appTemplate:
                description: |-
                  The application, as a KubeVela Application (core.oam.dev/v1beta1) without policies or a workflow. Its
                  metadata.name is required, and its metadata.namespace, which defaults to default, is where the objects go unless
                  an environment chooses another. Its spec.components lists at most 100 components, each with a name, a type,
                  properties and at most 32 traits.
                type: object
                x-kubernetes-embedded-resource: true
                x-kubernetes-preserve-unknown-fields: true
              engine:
                description: |-
                  How the objects reach their destinations. The value ocm, which is the default, sends them through Open Cluster
                  Management, and karmada through Karmada. The value single-cluster creates them in this cluster.
                type: string
              envs:
                description: >-
                  The environments, of which there can be at most 100. Each gets its own patched
                  copy of the application.
                items:
                  properties:
                    name:
                      description: |-
                        The name of the environment, which must be unique in the binding. It has at most 63 lower-case letters, digits,
                        dashes or dots.
                      type: string
                    patch:
                      description: What differs from the application in this environment.
                      properties:
                        components:
                          description: |-
                            The changes to the components, of which there can be at most 100. They apply in order, each to the result of
                            those before it.
                          items:
                            properties:
                              name:
                                description: |-
                                  The name of the components to patch, in which * stands for any run of characters. By default every component is
                                  patched.
                                type: string
                              properties:
                                description: |-
                                  Merged into the component's properties. Maps merge, null deletes a key, and any other value replaces the old
                                  one.
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              traits:
                                description: |-
                                  The changes to the component's traits. A trait is found by its type, and is added if the component has none of
                                  that type.
                                items:
                                  properties:
                                    disable:
                                      description: >-
                                        If this is true, the component's traits of this type are removed. The default
                                        is false.
                                      type: boolean
                                    properties:
                                      description: >-
                                        Merged into the trait's properties. Maps merge, null deletes a key, and any
                                        other value replaces the old one.
                                      type: object
                                      x-kubernetes-preserve-unknown-fields: true
                                    type:
                                      description: The type of the trait to change, add or remove, such as scaler.
                                      type: string
                                  required:
                                  - type
                                  type: object
                                  x-kubernetes-preserve-unknown-fields: true
                                type: array
                              type:
                                description: |-
                                  Only components of this type are patched. Together with a name without *, it adds the component if it is
                                  missing, and replaces it if it has another type.
                                type: string
                            type: object
                            x-kubernetes-preserve-unknown-fields: true
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    placement:
                      description: >-
                        Where the environment is delivered. By default it goes to the application's
                        namespace in this cluster.
                      properties:
                        clusterSelector:
                          description: |-
                            The clusters that get the environment, for the engines ocm and karmada. By default it stays in this cluster,
                            whose name is local.
                          properties:
                            all:
                              description: >-
                                If this is true, every managed cluster is chosen. Namespaces cannot be chosen
                                this way.
                              type: boolean
                            allowEmpty:
                              description: >-
                                If this is true, the environment does not fail when nothing matches. The
                                default is false.
                              type: boolean
                            count:
                              description: |-
                                The most matches to deliver to, which must be 1 or more. Those that have the delivery keep it, and the rest are
                                taken by name, online ones first. By default every match is chosen.
                              format: int32
                              minimum: 1
                              type: integer
                            labels:
                              additionalProperties:
                                type: string
                              description: Chooses every cluster or namespace that has all of these labels.
                              type: object
                            name:
                              description: >-
                                Chooses the one cluster or namespace of this name. Give only one of name,
                                labels and all.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        namespaceSelector:
                          description: |-
                            The namespace that gets the objects, which by default is the application's. Labels can choose namespaces only in
                            this cluster.
                          properties:
                            all:
                              description: >-
                                If this is true, every managed cluster is chosen. Namespaces cannot be chosen
                                this way.
                              type: boolean
                            allowEmpty:
                              description: >-
                                If this is true, the environment does not fail when nothing matches. The
                                default is false.
                              type: boolean
                            count:
                              description: |-
                                The most matches to deliver to, which must be 1 or more. Those that have the delivery keep it, and the rest are
                                taken by name, online ones first. By default every match is chosen.
                              format: int32
                              minimum: 1
                              type: integer
                            labels:
                              additionalProperties:
                                type: string
                              description: Chooses every cluster or namespace that has all of these labels.
                              type: object
                            name:
                              description: >-
                                Chooses the one cluster or namespace of this name. Give only one of name,
                                labels and all.
                              type: string
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        placementName:
                          description: |-
                            The name of an Open Cluster Management Placement in the binding's namespace, which then chooses the clusters. It
                            works only with the engine ocm, and cannot be given together with clusterSelector.
                          type: string
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    selector:
                      description: Which of the components this environment gets. By default it gets all of them.
                      properties:
                        components:
                          description: |-
                            The names of the components to deliver, after the patch has been applied. If this is left out, all are
                            delivered.
                          items:
                            type: string
                          type: array
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                type: array
              outputResourcesTo:
                description: |-
                  If this is set, nothing is delivered and earlier deliveries are withdrawn. The objects that each environment
                  would get are written to this ConfigMap instead.
                properties:
                  name:
                    description: The name of the ConfigMap, which the manager creates.
                    type: string
                  namespace:
                    description: |-
                      The namespace of the ConfigMap, in which the binding's author must be allowed to create ConfigMaps. The default
                      is the namespace named default.
                    type: string
                required:
                - name
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - appTemplate
            - envs
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            default:
              observedGeneration: -1
            description: What has been delivered, and how it is doing. The manager writes this.
            properties:
              author:
                description: The user with whose rights the binding acts.
                properties:
                  groupsExpireAt:
                    description: |-
                      When the author's groups stop counting. From then on, only the rights that are granted to the author by name
                      count. It is left out if the author has no group that can expire.
                    format: date-time
                    type: string
                  name:
                    description: The name of the user who last edited the spec or claimed the binding.
                    type: string
                  receipt:
                    description: >-
                      Proof that the manager saw the author's signature on this very object while the
                      signature was new.
                    type: string
                  retains:
                    description: |-
                      The parts of the spec that keep the meaning that an earlier release gave them. This is a copy of the list in the
                      annotation fleet.yurtmanager.io/author.
                    items:
                      type: string
                    type: array
                type: object
              clusterDecisions:
                description: >-
                  The destinations that the environments have chosen. Only the first 500 are
                  listed.
                items:
                  properties:
                    cluster:
                      description: The name of the cluster, or single-cluster for a delivery to this cluster.
                      type: string
                    env:
                      description: The name of the environment.
                      type: string
                    namespace:
                      description: >-
                        The namespace that gets the objects. For another cluster it is left out unless
                        the environment chooses one.
                      type: string
                  type: object
                type: array
              conditions:
                description: >-
                  The conditions Ready, Reconciling, Stalled and Synced, and Warning while there
                  is something to warn of.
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
              earlierRendering:
                description: |-
                  The components, and their traits in the form COMPONENT/TYPE, that stay as an earlier release of the manager
                  rendered them, so that an upgrade restarts no pod.
                items:
                  type: string
                type: array
              engines:
                description: >-
                  The engines that may still hold a delivery, so that the manager knows where to
                  withdraw from.
                items:
                  type: string
                type: array
              environments:
                description: How each environment is doing, in the order of spec.envs.
                items:
                  description: A destination is a cluster, or a namespace for a delivery to this cluster.
                  properties:
                    applied:
                      description: >-
                        How many destinations have the present objects, whether or not their pods are
                        ready.
                      format: int32
                      type: integer
                    clusters:
                      description: |-
                        How many destinations the environment has chosen. A destination is a cluster, or a namespace for a delivery to
                        this cluster.
                      format: int32
                      type: integer
                    details:
                      description: The state of at most 20 destinations. Those that need attention come first.
                      items:
                        properties:
                          message:
                            description: What is wrong at this destination, if anything is.
                            type: string
                          name:
                            description: The name of the cluster or namespace.
                            type: string
                          readyReplicas:
                            description: How many of those pods are ready or, for a Job, have succeeded.
                            format: int64
                            type: integer
                          replicas:
                            description: How many pods the Deployments, DaemonSets and Jobs should have there.
                            format: int64
                            type: integer
                          state:
                            description: |-
                              Pending means that the objects are not there yet, Applied that they are, and Ready that their replicas run too.
                              Failed means that they could not be delivered, and Offline that the cluster does not report. Recorded means that
                              nothing is to be delivered.
                            type: string
                        type: object
                      type: array
                    failed:
                      description: How many destinations the delivery has failed at.
                      format: int32
                      type: integer
                    message:
                      description: What is wrong with the environment, if anything is.
                      type: string
                    name:
                      description: The name of the environment.
                      type: string
                    offline:
                      description: >-
                        How many destinations are offline. They keep what they have, and do not keep
                        the binding from being Ready.
                      format: int32
                      type: integer
                    ready:
                      description: >-
                        How many online destinations have the present objects and run all their
                        replicas.
                      format: int32
                      type: integer
                  type: object
                type: array
              inventory:
                description: |-
                  The objects that the binding may have created in this cluster. Each is listed before it is created, so that none
                  is forgotten after a crash.
                items:
                  properties:
                    apiVersion:
                      description: The object's API version.
                      type: string
                    destination:
                      description: >-
                        The namespace that the environment chose. The object may name another one
                        itself.
                      type: string
                    env:
                      description: The environment that delivers the object.
                      type: string
                    kind:
                      description: The object's kind.
                      type: string
                    name:
                      description: The object's name.
                      type: string
                    namespace:
                      description: The object's namespace, which is empty if its kind is known to have none.
                      type: string
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status describes.
                format: int64
                type: integer
              phase:
                description: |-
                  How far the environment that is furthest behind has come. It is preparing until its destinations are known,
                  rendering until its objects are made, scheduling until they are all written, and then finished.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}

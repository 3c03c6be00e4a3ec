# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yurtappsets.apps.openyurt.io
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
  group: apps.openyurt.io
  names:
    categories:
    - yurt
    kind: YurtAppSet
    listKind: YurtAppSetList
    plural: yurtappsets
    shortNames:
    - yas
    singular: yurtappset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.readyReplicas
      name: Ready
      type: integer
    - jsonPath: .status.templateType
      name: WorkloadTemplate
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    deprecated: true
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A YurtAppSet runs an application at many sites, with one Deployment or StatefulSet in each NodePool of its topology.
          This version is deprecated, so write new sets in v1beta1.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to run, and in which pools.
            properties:
              revisionHistoryLimit:
                description: |-
                  How many revisions of the spec to keep, as ControllerRevisions. The default is 10. A revision that a site still
                  runs or may go back to is kept beyond this limit.
                format: int32
                type: integer
              selector:
                description: >-
                  Selects the pods of the workloads. It is used only if the template has no
                  selector of its own.
                properties:
                  matchExpressions:
                    description: >-
                      An object must also meet each of these requirements, which can allow several
                      values or rule values out.
                    items:
                      description: A requirement tests one label of an object.
                      properties:
                        key:
                          description: This is the key of the label to test.
                          type: string
                        operator:
                          description: |-
                            This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                            or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                          type: string
                        values:
                          description: >-
                            These are the values for `In` and `NotIn`, which need at least one. Leave them
                            out for the other operators.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: An object must have each of these labels, with exactly the value given here.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              topology:
                description: The pools to run in, and what differs between them.
                properties:
                  pools:
                    description: The entries that choose pools. Each pool that an entry names gets one workload.
                    items:
                      description: One or more pools, and how their workloads differ from the template.
                      properties:
                        name:
                          description: The name of the entry, which is usually that of its pool.
                          type: string
                        nodeSelectorTerm:
                          description: |-
                            The nodes to run on. The values of its first expression name the pools, and any further requirements are added
                            to the pods' node affinity.
                          properties:
                            matchExpressions:
                              description: |-
                                Requirements on a node's labels. Write the first with the key apps.openyurt.io/nodepool, the operator In and the
                                pools' names as its values.
                              items:
                                description: A requirement tests one label of an object.
                                properties:
                                  key:
                                    description: This is the key of the label to test.
                                    type: string
                                  operator:
                                    description: |-
                                      This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                                      or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                                    type: string
                                  values:
                                    description: >-
                                      These are the values for `In` and `NotIn`, which need at least one. Leave them
                                      out for the other operators.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchFields:
                              description: Requirements on a node's fields, such as metadata.name.
                              items:
                                description: A requirement tests one label of an object.
                                properties:
                                  key:
                                    description: This is the key of the label to test.
                                    type: string
                                  operator:
                                    description: |-
                                      This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                                      or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                                    type: string
                                  values:
                                    description: >-
                                      These are the values for `In` and `NotIn`, which need at least one. Leave them
                                      out for the other operators.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                          type: object
                        patch:
                          description: A strategic merge patch that is applied to the workloads in the entry's pools.
                          x-kubernetes-preserve-unknown-fields: true
                        replicas:
                          description: The number of pods in each of the entry's pools. The default is the template's.
                          format: int64
                          type: integer
                        tolerations:
                          description: Tolerations that are added to the pods in the entry's pools.
                          items:
                            properties:
                              effect:
                                description: "The effect to tolerate: NoSchedule, PreferNoSchedule or NoExecute. Leave it empty to tolerate all three."
                                type: string
                              key:
                                description: >-
                                  The key of the taint to tolerate. Leave it empty, with the operator Exists, to
                                  tolerate every taint.
                                type: string
                              operator:
                                description: >-
                                  Equal, the default, tolerates a taint with this value. Exists tolerates any
                                  value.
                                type: string
                              tolerationSeconds:
                                description: >-
                                  How many seconds a pod may stay on a node after a NoExecute taint appears. The
                                  default is no limit.
                                format: int64
                                type: integer
                              value:
                                description: The value that the taint must have when the operator is Equal.
                                type: string
                            type: object
                          type: array
                      type: object
                    type: array
                type: object
              workloadTemplate:
                description: |-
                  The Deployment or StatefulSet that each pool gets. Give exactly one of the two templates. Its kind cannot change
                  later.
                properties:
                  deploymentTemplate:
                    description: The template of a Deployment for each pool.
                    properties:
                      metadata:
                        description: The labels and annotations of each workload. The manager chooses the name.
                        x-kubernetes-preserve-unknown-fields: true
                      spec:
                        description: |-
                          The spec of the Deployment or StatefulSet, as Kubernetes defines it. The manager adds the pool to its selector,
                          its pods' labels and its nodeSelector. Leave replicas out to let an autoscaler set the count.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                  statefulSetTemplate:
                    description: The template of a StatefulSet for each pool.
                    properties:
                      metadata:
                        description: The labels and annotations of each workload. The manager chooses the name.
                        x-kubernetes-preserve-unknown-fields: true
                      spec:
                        description: |-
                          The spec of the Deployment or StatefulSet, as Kubernetes defines it. The manager adds the pool to its selector,
                          its pods' labels and its nodeSelector. Leave replicas out to let an autoscaler set the count.
                        x-kubernetes-preserve-unknown-fields: true
                    type: object
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the manager last saw of the set's workloads.
            properties:
              collisionCount:
                description: How many names were already taken when a revision was made. It is normally 0.
                format: int32
                type: integer
              conditions:
                description: Whether the application is ready, and why not if it is not.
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
              currentRevision:
                description: The name of the ControllerRevision that holds the current spec.
                type: string
              observedGeneration:
                description: >-
                  The metadata.generation that this status describes. It is -1 until the manager
                  has seen the object.
                format: int64
                type: integer
              overriderRef:
                description: >-
                  OpenYurt's manager named the set's YurtAppOverrider here. This manager leaves
                  it empty.
                type: string
              poolReplicas:
                additionalProperties:
                  format: int32
                  type: integer
                description: The replicas that each entry of the topology asks for, by the entry's name.
                type: object
              readyReplicas:
                description: |-
                  The number of ready workloads times the template's replicas. It is an estimate, because pools may have other
                  counts.
                format: int32
                type: integer
              replicas:
                description: >-
                  The number of workloads times the template's replicas. It is an estimate,
                  because pools may have other counts.
                format: int32
                type: integer
              rollout:
                description: >-
                  Where the rollout of the current spec stands, with each pool in exactly one
                  count.
                properties:
                  drifted:
                    description: How many pools have a pod template that was edited by hand.
                    format: int32
                    type: integer
                  failed:
                    description: How many pools have failed.
                    format: int32
                    type: integer
                  failedPools:
                    description: The names of the first 20 pools that have failed.
                    items:
                      type: string
                    type: array
                  id:
                    description: |-
                      The ID of this rollout, which a RolloutAction names. It changes when any site is to get other content, and with
                      each retry or undo. It is absent without a policy, unless the workload is paused or has a pin.
                    type: string
                  kind:
                    description: The kind of the workload, such as YurtAppSet.
                    type: string
                  lastGoodRevision:
                    description: |-
                      The last revision that is known to work, because it passed every wave or was running healthily before a change.
                      It is empty without a policy.
                    type: string
                  message:
                    description: What the rollout is doing or waiting for, and what to do if it needs you.
                    type: string
                  name:
                    description: The name of the workload.
                    type: string
                  offline:
                    description: How many pools are offline and are not known to run the revision.
                    format: int32
                    type: integer
                  paused:
                    description: It is true while this workload or its policy is paused.
                    type: boolean
                  pinned:
                    description: How many pools are pinned, and so left out of the rollout.
                    format: int32
                    type: integer
                  reason:
                    description: One word for what the rollout is doing or waiting for, such as Soaking.
                    type: string
                  recreatedEarly:
                    description: >-
                      For a DaemonSet, how many pods Kubernetes recreated from the new template
                      before their wave.
                    format: int32
                    type: integer
                  revision:
                    description: The revision that the workload's spec asks for.
                    type: string
                  state:
                    description: |-
                      The state of the rollout: Progressing, Waiting, Complete, Blocked, Halted or RolledBack. The last three need
                      someone to act.
                    enum:
                    - Halted
                    - RolledBack
                    - Blocked
                    - Waiting
                    - Progressing
                    - Complete
                    type: string
                  updated:
                    description: How many pools run the revision.
                    format: int32
                    type: integer
                  updating:
                    description: How many pools have begun their update and are not ready yet.
                    format: int32
                    type: integer
                  waiting:
                    description: >-
                      How many pools are held back from their update, or from the removal of their
                      workload.
                    format: int32
                    type: integer
                  wave:
                    description: >-
                      The wave that the rollout has reached. It is absent once the rollout is
                      complete.
                    type: string
                type: object
              rolloutCheckpoint:
                description: |-
                  The manager's own copy of the rollout's failures and last good revision, in case the ConfigMap that records them
                  is lost. Do not edit it.
                type: string
              templateType:
                description: The kind of the workloads, which is Deployment or StatefulSet.
                type: string
              workloadSummary:
                description: OpenYurt's manager listed the workloads here. This manager leaves it empty.
                items:
                  properties:
                    availableCondition:
                      description: This is True while all its pods are ready, and False otherwise.
                      type: string
                    readyReplicas:
                      description: How many of its pods are ready.
                      format: int32
                      type: integer
                    replicas:
                      description: How many pods the workload asks for.
                      format: int32
                      type: integer
                    workloadName:
                      description: The name of the Deployment or StatefulSet.
                      type: string
                  type: object
                type: array
            type: object
        type: object
    served: true
    storage: false
    subresources:
      status: {}
  - additionalPrinterColumns:
    - jsonPath: .status.totalWorkloads
      name: Total
      type: integer
    - jsonPath: .status.readyWorkloads
      name: Ready
      type: integer
    - jsonPath: .status.updatedWorkloads
      name: Updated
      type: integer
    - jsonPath: .status.rollout.state
      name: Rollout
      type: string
    - jsonPath: .status.rollout.reason
      name: Reason
      type: string
    - jsonPath: .status.rollout.waiting
      name: Waiting
      type: integer
    - jsonPath: .status.rollout.offline
      name: Offline
      type: integer
    - jsonPath: .status.rollout.failed
      name: Failed
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1beta1
    schema:
      openAPIV3Schema:
        description: |-
          A YurtAppSet runs an application at many sites. It creates one Deployment or StatefulSet in each chosen NodePool
          from a single template, and can vary the replicas, the images or any other field from pool to pool.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What to run, and in which pools.
            properties:
              nodepoolSelector:
                description: >-
                  Chooses pools by their labels, in addition to those in pools. Leaving it out
                  chooses none, and {} chooses all.
                properties:
                  matchExpressions:
                    description: >-
                      An object must also meet each of these requirements, which can allow several
                      values or rule values out.
                    items:
                      description: A requirement tests one label of an object.
                      properties:
                        key:
                          description: This is the key of the label to test.
                          type: string
                        operator:
                          description: |-
                            This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                            or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                          type: string
                        values:
                          description: >-
                            These are the values for `In` and `NotIn`, which need at least one. Leave them
                            out for the other operators.
                          items:
                            type: string
                          type: array
                      required:
                      - key
                      - operator
                      type: object
                    type: array
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: An object must have each of these labels, with exactly the value given here.
                    type: object
                type: object
                x-kubernetes-map-type: atomic
              pools:
                description: >-
                  The names of NodePools that get a workload. A name that no pool has is skipped
                  until that pool exists.
                items:
                  type: string
                type: array
              revisionHistoryLimit:
                description: |-
                  How many revisions of the spec to keep, as ControllerRevisions. The default is 10. A revision that a site still
                  runs or may go back to is kept beyond this limit.
                format: int32
                type: integer
              workload:
                description: >-
                  The template of the workloads, and the differences between pools. Each change
                  here makes a new revision.
                properties:
                  workloadTemplate:
                    description: |-
                      The Deployment or StatefulSet that each pool gets. Give exactly one of the two templates. Its kind cannot change
                      later.
                    properties:
                      deploymentTemplate:
                        description: The template of a Deployment for each pool.
                        properties:
                          metadata:
                            description: The labels and annotations of each workload. The manager chooses the name.
                            x-kubernetes-preserve-unknown-fields: true
                          spec:
                            description: |-
                              The spec of the Deployment or StatefulSet, as Kubernetes defines it. The manager adds the pool to its selector,
                              its pods' labels and its nodeSelector. Leave replicas out to let an autoscaler set the count.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                      statefulSetTemplate:
                        description: The template of a StatefulSet for each pool.
                        properties:
                          metadata:
                            description: The labels and annotations of each workload. The manager chooses the name.
                            x-kubernetes-preserve-unknown-fields: true
                          spec:
                            description: |-
                              The spec of the Deployment or StatefulSet, as Kubernetes defines it. The manager adds the pool to its selector,
                              its pods' labels and its nodeSelector. Leave replicas out to let an autoscaler set the count.
                            x-kubernetes-preserve-unknown-fields: true
                        type: object
                    type: object
                  workloadTweaks:
                    description: >-
                      Changes to the template for some of the pools. They apply in order, so a later
                      tweak wins.
                    items:
                      description: One set of changes, and the pools that get it.
                      properties:
                        nodepoolSelector:
                          description: >-
                            Chooses further pools for these changes by their labels. Leaving it out chooses
                            none, and {} chooses all.
                          properties:
                            matchExpressions:
                              description: >-
                                An object must also meet each of these requirements, which can allow several
                                values or rule values out.
                              items:
                                description: A requirement tests one label of an object.
                                properties:
                                  key:
                                    description: This is the key of the label to test.
                                    type: string
                                  operator:
                                    description: |-
                                      This says how the label is tested. With `In` it must have one of the values, and with `NotIn` it must be absent
                                      or have none of them. With `Exists` it must be present, and with `DoesNotExist` it must be absent.
                                    type: string
                                  values:
                                    description: >-
                                      These are the values for `In` and `NotIn`, which need at least one. Leave them
                                      out for the other operators.
                                    items:
                                      type: string
                                    type: array
                                required:
                                - key
                                - operator
                                type: object
                              type: array
                            matchLabels:
                              additionalProperties:
                                type: string
                              description: An object must have each of these labels, with exactly the value given here.
                              type: object
                          type: object
                          x-kubernetes-map-type: atomic
                        pools:
                          description: >-
                            The names of the pools that get these changes. Naming a pool here does not make
                            the set run in it.
                          items:
                            type: string
                          type: array
                        tweaks:
                          description: What to change in those pools' workloads.
                          properties:
                            containerImages:
                              description: Other images for the template's containers and init containers.
                              items:
                                properties:
                                  name:
                                    description: The name of a container or init container in the template.
                                    type: string
                                  targetImage:
                                    description: The image that the container runs in these pools.
                                    type: string
                                required:
                                - name
                                - targetImage
                                type: object
                              type: array
                            patches:
                              description: |-
                                JSON Patch operations on each pool's Deployment or StatefulSet. They apply after the replicas and images of
                                every tweak. The text {{nodepool-name}} in a value becomes the pool's name.
                              items:
                                description: One JSON Patch operation on a pool's Deployment or StatefulSet.
                                properties:
                                  operation:
                                    description: |-
                                      What to do at the path: add, remove or replace. The field must exist for remove and replace, and its parent must
                                      exist for add.
                                    enum:
                                    - add
                                    - remove
                                    - replace
                                    type: string
                                  path:
                                    description: |-
                                      The field to change, as a JSON pointer of at most 32 steps, such as /spec/template/spec/containers/0/args. End
                                      it with /- to add to the end of a list.
                                    type: string
                                  value:
                                    description: The new value for add and replace. It may be any JSON.
                                    x-kubernetes-preserve-unknown-fields: true
                                required:
                                - operation
                                - path
                                type: object
                              type: array
                            replicas:
                              description: The number of pods in each of these pools. The default is the template's.
                              format: int32
                              type: integer
                          type: object
                      type: object
                    type: array
                type: object
            type: object
          status:
            default:
              observedGeneration: -1
            description: What the manager last saw of the set's workloads.
            properties:
              collisionCount:
                description: How many names were already taken when a revision was made. It is normally 0.
                format: int32
                type: integer
              conditions:
                description: Whether the application is ready, and why not if it is not.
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
              currentRevision:
                description: The name of the ControllerRevision that holds the current spec.
                type: string
              observedGeneration:
                description: >-
                  The metadata.generation that this status describes. It is -1 until the manager
                  has seen the object.
                format: int64
                type: integer
              readyWorkloads:
                description: How many of those workloads have all their pods ready.
                format: int32
                type: integer
              rollout:
                description: >-
                  Where the rollout of the current spec stands, with each pool in exactly one
                  count.
                properties:
                  drifted:
                    description: How many pools have a pod template that was edited by hand.
                    format: int32
                    type: integer
                  failed:
                    description: How many pools have failed.
                    format: int32
                    type: integer
                  failedPools:
                    description: The names of the first 20 pools that have failed.
                    items:
                      type: string
                    type: array
                  id:
                    description: |-
                      The ID of this rollout, which a RolloutAction names. It changes when any site is to get other content, and with
                      each retry or undo. It is absent without a policy, unless the workload is paused or has a pin.
                    type: string
                  kind:
                    description: The kind of the workload, such as YurtAppSet.
                    type: string
                  lastGoodRevision:
                    description: |-
                      The last revision that is known to work, because it passed every wave or was running healthily before a change.
                      It is empty without a policy.
                    type: string
                  message:
                    description: What the rollout is doing or waiting for, and what to do if it needs you.
                    type: string
                  name:
                    description: The name of the workload.
                    type: string
                  offline:
                    description: How many pools are offline and are not known to run the revision.
                    format: int32
                    type: integer
                  paused:
                    description: It is true while this workload or its policy is paused.
                    type: boolean
                  pinned:
                    description: How many pools are pinned, and so left out of the rollout.
                    format: int32
                    type: integer
                  reason:
                    description: One word for what the rollout is doing or waiting for, such as Soaking.
                    type: string
                  recreatedEarly:
                    description: >-
                      For a DaemonSet, how many pods Kubernetes recreated from the new template
                      before their wave.
                    format: int32
                    type: integer
                  revision:
                    description: The revision that the workload's spec asks for.
                    type: string
                  state:
                    description: |-
                      The state of the rollout: Progressing, Waiting, Complete, Blocked, Halted or RolledBack. The last three need
                      someone to act.
                    enum:
                    - Halted
                    - RolledBack
                    - Blocked
                    - Waiting
                    - Progressing
                    - Complete
                    type: string
                  updated:
                    description: How many pools run the revision.
                    format: int32
                    type: integer
                  updating:
                    description: How many pools have begun their update and are not ready yet.
                    format: int32
                    type: integer
                  waiting:
                    description: >-
                      How many pools are held back from their update, or from the removal of their
                      workload.
                    format: int32
                    type: integer
                  wave:
                    description: >-
                      The wave that the rollout has reached. It is absent once the rollout is
                      complete.
                    type: string
                type: object
              rolloutCheckpoint:
                description: |-
                  The manager's own copy of the rollout's failures and last good revision, in case the ConfigMap that records them
                  is lost. Do not edit it.
                type: string
              totalWorkloads:
                description: How many workloads the set has in its chosen pools.
                format: int32
                type: integer
              updatedWorkloads:
                description: How many of those workloads have all their pods on the current revision.
                format: int32
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

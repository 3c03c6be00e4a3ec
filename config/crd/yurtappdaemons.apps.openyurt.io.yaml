# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yurtappdaemons.apps.openyurt.io
spec:
  group: apps.openyurt.io
  names:
    categories:
    - yurt
    kind: YurtAppDaemon
    listKind: YurtAppDaemonList
    plural: yurtappdaemons
    shortNames:
    - yad
    singular: yurtappdaemon
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.templateType
      name: WorkloadTemplate
      type: string
    - jsonPath: .status.overriderRef
      name: OverriderRef
      type: string
    - jsonPath: .status.rollout.updated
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
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A YurtAppDaemon runs the same Deployment or StatefulSet in every selected NodePool, as a DaemonSet runs a pod on
          every node. Its pods tolerate their pool's taints. Use a YurtAppOverrider to vary it from pool to pool.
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
                description: Chooses the pools to run in by their labels. It is required, and {} chooses all.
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
              revisionHistoryLimit:
                description: |-
                  How many revisions of the spec to keep, as ControllerRevisions. The default is 10. A revision that a site still
                  runs or may go back to is kept beyond this limit.
                format: int32
                type: integer
              selector:
                description: |-
                  Selects the workloads and their pods, so it must match the labels of the template and of its pods. It is
                  required, and cannot change.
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
            description: What the manager last saw of the daemon's workloads.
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
              nodepools:
                description: The names of the selected pools, sorted. At most 1,000 are listed.
                items:
                  type: string
                type: array
              observedGeneration:
                description: >-
                  The metadata.generation that this status describes. It is -1 until the manager
                  has seen the object.
                format: int64
                type: integer
              overriderRef:
                description: The name of the YurtAppOverrider that applies to this daemon, if there is one.
                type: string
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
                description: >-
                  The state of each workload. At most 1,000 are listed, and those that are ready
                  are left out first.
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
    storage: true
    subresources:
      status: {}

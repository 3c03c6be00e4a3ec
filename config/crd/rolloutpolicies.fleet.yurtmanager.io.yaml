# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutpolicies.fleet.yurtmanager.io
spec:
  group: fleet.yurtmanager.io
  names:
    categories:
    - yurt
    kind: RolloutPolicy
    listKind: RolloutPolicyList
    plural: rolloutpolicies
    shortNames:
    - rop
    singular: rolloutpolicy
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.totalWorkloads
      name: Workloads
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Healthy")].reason
      name: State
      type: string
    - jsonPath: .status.conditions[?(@.type=="Healthy")].message
      name: Detail
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A RolloutPolicy takes each change to a workload through the pools in waves, and stops when a pool fails. A
          YurtAppSet, YurtAppDaemon, YurtStaticSet or DaemonSet in the same namespace follows it by naming it in the
          annotation fleet.yurtmanager.io/rollout-policy.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: The order and pace of updates, and what to do when one fails.
            properties:
              checks:
                description: >-
                  Queries of your own metrics, at most 10, which judge each updated site from the
                  start of its soak.
                items:
                  properties:
                    failureLimit:
                      description: >-
                        How many failed readings of a site are tolerated. The next one fails the site.
                        The default is 0.
                      x-kubernetes-int-or-string: true
                    interval:
                      description: >-
                        How often the query is run while sites soak. Write a duration from 1s. The
                        default is 1m.
                      type: string
                    max:
                      description: The highest value that passes. Give this, min or both.
                      x-kubernetes-preserve-unknown-fields: true
                    min:
                      description: The lowest value that passes. Give this, max or both.
                      x-kubernetes-preserve-unknown-fields: true
                    name:
                      description: |-
                        The name of the check in status and Events. It is required, and must be unique in the policy and valid as a
                        label value.
                      type: string
                    poolLabel:
                      description: |-
                        The label of the result that holds the name of a pool, so that each site is judged by its own value. Without it,
                        the result judges the whole wave.
                      type: string
                    query:
                      description: |-
                        A PromQL query of at most 4,096 characters. It is required. Inside a quoted string, $namespace and $workload
                        stand for those of the workload, and $pools for a regular expression that matches the pools being judged.
                      type: string
                    source:
                      description: >-
                        The Prometheus server to ask, by the name that the manager's flag
                        --metric-source gives it. It is required.
                      type: string
                  type: object
                type: array
              freezes:
                description: >-
                  The periods in which no update, pre-pull or removal starts, at most 50. A
                  rollback does not wait for one.
                items:
                  properties:
                    from:
                      description: >-
                        The first day of the freeze, such as "2026-11-25", or a time such as
                        2026-11-25T18:00:00Z. It is required.
                      type: string
                    reason:
                      description: Why nothing may change, in at most 200 characters. Status shows it.
                      type: string
                    timeZone:
                      description: |-
                        The time zone in which the days begin and end, such as Europe/Berlin. The default is UTC. A pool's annotation
                        fleet.yurtmanager.io/time-zone overrides it for that pool.
                      type: string
                    to:
                      description: >-
                        The last day of the freeze, which is included, or the time at which it ends. It
                        is required.
                      type: string
                  type: object
                type: array
              maxRemovedPools:
                description: |-
                  How many existing pools may lose their workload at once. If more are due to, none does. Give a number, or a
                  percentage of the workloads, which is rounded down but allows at least 1 unless it is 0%. The default is 10%.
                x-kubernetes-int-or-string: true
              onFailure:
                description: |-
                  What happens when a site fails. Halt, the default, updates no further site. Rollback also returns the updated
                  sites to their last good version, except for a DaemonSet, where it acts as Halt.
                type: string
              paused:
                description: |-
                  While this is true, no update, pre-pull, rollback or removal starts. An abort or undo still goes through. The
                  default is false.
                type: boolean
              prePull:
                description: |-
                  If this is given, even as {}, a site's new images are pulled ahead of its wave and its window, and its update
                  starts only when they are there.
                properties:
                  deadline:
                    description: |-
                      How long a site may take to pull while it is online. A site that takes longer is reported and stays as it is
                      until its images arrive. The default is 6h.
                    type: string
                  maxConcurrentPools:
                    description: |-
                      How many pools may be pulling at once. Give a number from 1, or a percentage of the workload's pools, which is
                      rounded up. The default is 20.
                    x-kubernetes-int-or-string: true
                type: object
              progressDeadline:
                description: |-
                  How long a site may be unready or offline after its update starts before it counts as failed. Write a duration
                  from 1s to 8760h. The default is 10m.
                type: string
              waves:
                description: |-
                  The groups of pools that are updated one after another, at most 50. A pool belongs to the first wave that names
                  or selects it. The remaining pools form a last wave.
                items:
                  properties:
                    approval:
                      description: |-
                        With Manual, the wave starts only after `yurt-manager rollout approve`, once in each rollout. The default is
                        Automatic.
                      type: string
                    maxConcurrentPools:
                      description: |-
                        How many of the wave's pools may be updating at once. Give a number from 1, or a percentage of the wave's pools,
                        which is rounded up. The default is all of them.
                      x-kubernetes-int-or-string: true
                    maxFailedPools:
                      description: |-
                        How many of the wave's pools may fail without stopping the rollout. Give a number, or a percentage of the wave's
                        pools, which is rounded down. The default is 0.
                      x-kubernetes-int-or-string: true
                    name:
                      description: |-
                        The name of the wave in status and Events. It is required, and must be unique in the policy and valid as a label
                        value.
                      type: string
                    nodepoolSelector:
                      description: Chooses further pools for this wave by their labels.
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
                    optional:
                      description: |-
                        If this is true, the wave is skipped while no NodePool matches it. By default such a wave blocks the rollout,
                        because it may be a typo.
                      type: boolean
                    pools:
                      description: The names of the NodePools in this wave. Give these, a nodepoolSelector or both.
                      items:
                        type: string
                      type: array
                    progressDeadline:
                      description: The progress deadline of this wave's sites. The default is the policy's.
                      type: string
                    soak:
                      description: |-
                        How long each updated site must stay healthy before the next wave starts. Write a duration such as 10m. The
                        default is 0s.
                      type: string
                  type: object
                type: array
              windows:
                description: |-
                  The times at which an update may start, at most 20. By default an update may start at any time. A rollback does
                  not wait for a window.
                items:
                  properties:
                    days:
                      description: >-
                        The days on which the window opens, such as Sat or Saturday. The default is
                        every day.
                      items:
                        type: string
                      type: array
                    duration:
                      description: How long the window stays open, from 1s to 168h. It is required.
                      type: string
                    start:
                      description: >-
                        The local time at which the window opens, on a 24-hour clock, such as "02:00".
                        It is required.
                      type: string
                    timeZone:
                      description: |-
                        The time zone of days and start, such as Europe/Berlin. The default is UTC. A pool's annotation
                        fleet.yurtmanager.io/time-zone overrides it for that pool.
                      type: string
                  type: object
                type: array
            type: object
          status:
            default:
              observedGeneration: -1
            description: Where the rollouts of the workloads that follow this policy stand.
            properties:
              conditions:
                description: Whether the policy is valid, and whether its rollouts are healthy and complete.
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
              observedGeneration:
                description: >-
                  The metadata.generation that this status describes. It is -1 until the manager
                  has seen the object.
                format: int64
                type: integer
              totalWorkloads:
                description: How many workloads follow the policy.
                format: int32
                type: integer
              workloads:
                description: >-
                  The rollout of each workload, with those that need attention first. At most 100
                  are listed.
                items:
                  description: Where one workload's rollout stands. Each of its pools is in exactly one count.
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
                type: array
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

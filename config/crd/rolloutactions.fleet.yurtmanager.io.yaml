# Written by hack/generate. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: rolloutactions.fleet.yurtmanager.io
spec:
  group: fleet.yurtmanager.io
  names:
    categories:
    - yurt
    kind: RolloutAction
    listKind: RolloutActionList
    plural: rolloutactions
    shortNames:
    - roa
    singular: rolloutaction
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.action
      name: Action
      type: string
    - jsonPath: .spec.workload.kind
      name: Kind
      type: string
    - jsonPath: .spec.workload.name
      name: Workload
      type: string
    - jsonPath: .spec.pool
      name: Pool
      type: string
    - jsonPath: .spec.author
      name: Author
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: |-
          A RolloutAction approves, promotes, pauses, aborts, undoes or retries the rollout of one workload in its namespace,
          or pins one of its sites. It changes neither the workload nor its policy. The command `yurt-manager rollout` creates
          one for each verb, and you can also create one with kubectl or from Git.
        properties:
          apiVersion:
            type: string
          kind:
            type: string
          metadata:
            type: object
          spec:
            description: What is asked. It cannot be changed once the action exists.
            properties:
              action:
                description: |-
                  What to do: Approve, Promote, Pause, Resume, Abort, Undo, Retry, Pin or Unpin. It is required. Pause and Pin
                  last until they are lifted or the action is deleted. The others happen once.
                type: string
              author:
                description: >-
                  The user who created the action. Admission fills this in, and replaces any
                  value that you write.
                type: string
              full:
                description: |-
                  For Promote, in place of a wave: the rest of this rollout waits for no soak, window, freeze or approval. A
                  failure still stops it.
                type: boolean
              pool:
                description: >-
                  For Pin and Unpin, the NodePool of the site. For Retry, the one site to try
                  again, where the default is all.
                type: string
              reason:
                description: >-
                  Why you ask, in at most 200 characters. It is shown in the rollout's status and
                  history.
                type: string
              removals:
                description: "For Approve, in place of a wave: allows the removals that the policy's maxRemovedPools holds back."
                type: boolean
              revision:
                description: |-
                  For Undo and Pin, the revision to go to, which must have been seen to be good. By default Undo takes the previous
                  good revision, and Pin keeps what the site has.
                type: string
              rollout:
                description: |-
                  The ID of the rollout that is meant, from the workload's status.rollout.id. Every action but Pause and Pin
                  requires it, and does nothing once the rollout has another ID.
                type: string
              until:
                description: |-
                  For Pin, when it ends. Give a time such as 2027-01-05T06:00:00Z, or a date, which lasts through that day in the
                  pool's time zone. By default it does not end.
                type: string
              wave:
                description: >-
                  For Approve, the wave that may start. For Promote, the wave whose wait ends,
                  which must be the current one.
                type: string
              workload:
                description: The workload whose rollout is meant. It is required.
                properties:
                  kind:
                    description: YurtAppSet, YurtAppDaemon, YurtStaticSet or DaemonSet.
                    type: string
                  name:
                    description: The name of the workload.
                    type: string
                type: object
            type: object
          status:
            description: What came of it.
            properties:
              message:
                description: What happened, or why nothing did and what to do instead.
                type: string
              phase:
                description: |-
                  Applied if it has happened. InForce while a pause or pin lasts, and Ended after that. Stale if it names another
                  rollout, and Refused if it cannot be done; neither changes anything. It is absent until the manager has answered.
                enum:
                - Applied
                - InForce
                - Ended
                - Stale
                - Refused
                type: string
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}

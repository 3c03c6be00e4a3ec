# Keeps the pool `factory` out of every rollout of the set in ../rollout.yaml, until you delete this object.
# Admission fills in spec.author. To see what came of it, run:
#
#   kubectl get rolloutactions
apiVersion: fleet.yurtmanager.io/v1alpha1
kind: RolloutAction
metadata:
  name: checkout-not-at-factory
  namespace: default
spec:
  workload: {kind: YurtAppSet, name: checkout}
  action: Pin
  pool: factory
  reason: The line is being certified.

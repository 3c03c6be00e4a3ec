# A till for every ManagedCluster labelled tier=store.
apiVersion: core.oam.dev/v1alpha1
kind: EnvBinding
metadata:
  name: till
  namespace: default
spec:
  engine: ocm
  appTemplate:
    apiVersion: core.oam.dev/v1beta1
    kind: Application
    metadata:
      name: till
    spec:
      components:
      - name: till
        type: worker
        properties:
          image: busybox:1.37
          cmd: [sleep, infinity]
  envs:
  - name: store
    placement:
      clusterSelector:
        labels:
          tier: store
    patch:
      components:
      - name: till
        type: worker
        traits:
        - type: scaler
          properties:
            replicas: 2

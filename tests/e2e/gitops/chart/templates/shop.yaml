{{- range .Values.pools }}
apiVersion: apps.openyurt.io/v1beta2
kind: NodePool
metadata: {name: {{ . }}}
spec: {type: Edge}
---
{{- end }}
apiVersion: fleet.yurtmanager.io/v1alpha1
kind: RolloutPolicy
metadata: {name: careful}
spec:
  progressDeadline: {{ .Values.progressDeadline }}
  waves:
  - {name: canary, pools: [{{ first .Values.pools }}], soak: 1s}
---
apiVersion: apps.openyurt.io/v1beta1
kind: YurtAppSet
metadata:
  name: web
  annotations: {fleet.yurtmanager.io/rollout-policy: careful}
spec:
  pools: {{ toJson .Values.pools }}
  workload:
    workloadTemplate:
      deploymentTemplate:
        spec:
          replicas: 1
          selector:
            matchLabels: {app: web}
          template:
            metadata:
              labels: {app: web}
            spec:
              containers:
              - {name: web, image: {{ quote .Values.image }}}

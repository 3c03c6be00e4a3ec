# Runs while the conversion webhook still answers, so that deleting a namespace will not need it.
apiVersion: batch/v1
kind: Job
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager-withdraw") | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
  annotations:
    helm.sh/hook: pre-delete
    helm.sh/hook-delete-policy: before-hook-creation,hook-succeeded
spec:
  backoffLimit: 1
  activeDeadlineSeconds: 240
  template:
    spec:
      {{- include "yurt-manager.pod" . | nindent 6 }}
      restartPolicy: Never
      containers:
        - {{ include "yurt-manager.container" . | indent 10 | trim }}
          args:
            - crds
            - withdraw
            - --working-namespace={{ .Release.Namespace }}
            - {{ include "yurt-manager.controllers" . | printf "--controllers=%s" | quote }}

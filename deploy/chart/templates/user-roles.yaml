{{- /* For administrators to bind. They come and go with the controller whose webhook checks their verbs. */}}
{{- range (include "yurt-manager.needs" . | fromJson).userRoles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "yurt-manager.metadata" (list $ .name) | nindent 2 }}
rules:
  {{- range .rules }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager") | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}

{{- $needed := (include "yurt-manager.needs" . | fromJson).rules }}
{{- $byNamespace := dict }}
{{- range $needed }}
  {{- $namespace := .namespace | default "" }}
  {{- $_ := omit . "namespace" | append (get $byNamespace $namespace | default list) | set $byNamespace $namespace }}
{{- end }}
{{- range $namespace, $rules := $byNamespace }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "yurt-manager.metadata" (list $ "yurt-manager") | nindent 2 }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
rules:
  {{- range $rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include "yurt-manager.metadata" (list $ "yurt-manager") | nindent 2 }}
  {{- with $namespace }}
  namespace: {{ quote . }}
  {{- end }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: yurt-manager}
subjects:
  - {kind: ServiceAccount, name: yurt-manager, namespace: {{ quote $.Release.Namespace }}}
{{- end }}

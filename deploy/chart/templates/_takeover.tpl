{{/* "true" while the release still has pods of upstream's, also after an upgrade whose own pods never got ready. */}}
{{- define "yurt-manager.takingOver" -}}
{{- $found := false }}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace "yurt-manager" }}
  {{- $templates := list .spec.template }}
  {{- $uid := .metadata.uid }}
  {{- range (lookup "apps/v1" "ReplicaSet" $.Release.Namespace "").items }}
    {{- $set := . }}
    {{- range .metadata.ownerReferences }}
      {{- if and (eq .uid $uid) $set.spec.replicas }}{{ $templates = append $templates $set.spec.template }}{{ end }}
    {{- end }}
  {{- end }}
  {{- range $templates }}
    {{- if not (hasKey .metadata.labels "fleet.yurtmanager.io/manager") }}{{ $found = true }}{{ end }}
  {{- end }}
{{- end }}
{{- if $found }}true{{ end }}
{{- end }}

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

{{/*
"true" if a release of another name or namespace has left this RBAC object. Helm would refuse to adopt it, and it
serves as it is. Takes (list $ kind name).
*/}}
{{- define "yurt-manager.leftByAnother" -}}
{{- $release := (first .).Release }}
{{- with lookup "rbac.authorization.k8s.io/v1" (index . 1) "" (last .) }}
  {{- $marks := .metadata.annotations | default dict }}
  {{- $owner := list (get $marks "meta.helm.sh/release-namespace") (get $marks "meta.helm.sh/release-name") }}
  {{- if and (compact $owner) (not (deepEqual $owner (list $release.Namespace $release.Name))) }}true{{ end }}
{{- end }}
{{- end }}

{{/* The arguments, mounts and volumes of the metric sources, as JSON. No message quotes a URL, which may hold a password. */}}
{{- define "yurt-manager.metricSources" -}}
{{- $args := list }}
{{- $mounts := list }}
{{- $volumes := list }}
{{- range $key, $source := .Values.metricSources | default dict }}
  {{- if $source }}
    {{- $name := lower $key }}
    {{- $url := trim $source.url }}
    {{- $isEncrypted := lower $url | hasPrefix "https://" }}
    {{- $hasCA := or $source.caConfigMap $source.caSecret }}
    {{- if not (regexMatch "^(?i)https?://[^/@?#\\s][^@?#\\s]*$" $url) }}
      {{- fail (printf "metricSources.%s.url: write a URL such as https://prometheus.example:9090, with no user, password or query" $key) }}
    {{- else if and $source.caConfigMap $source.caSecret }}
      {{- fail (printf "metricSources.%s: give caConfigMap or caSecret, not both" $key) }}
    {{- else if and $isEncrypted (not $hasCA) }}
      {{- fail (printf "metricSources.%s: an https URL needs caConfigMap or caSecret, because the image trusts no authority by itself" $key) }}
    {{- else if and (not $isEncrypted) (or $hasCA $source.tokenSecret) }}
      {{- fail (printf "metricSources.%s: a CA or a token needs an https URL" $key) }}
    {{- end }}
    {{- $args = append $args (printf "--metric-source=%s=%s" $name $url) }}

    {{- /* They are optional, so that a lost Secret leaves checks without data and does not keep the manager from starting. */}}
    {{- $folder := printf "/etc/yurt-manager/metric-sources/%s" $name }}
    {{- $files := list }}
    {{- with $hasCA }}
      {{- $file := dict "name" (trim .) "optional" true "items" (list (dict "key" "ca.crt" "path" "ca.crt")) }}
      {{- $files = append $files (dict (empty $source.caSecret | ternary "configMap" "secret") $file) }}
      {{- $args = append $args (printf "--metric-source-ca-file=%s=%s/ca.crt" $name $folder) }}
    {{- end }}
    {{- with $source.tokenSecret }}
      {{- $file := dict "name" (trim .) "optional" true "items" (list (dict "key" "token" "path" "token")) }}
      {{- $files = append $files (dict "secret" $file) }}
      {{- $args = append $args (printf "--metric-source-token-file=%s=%s/token" $name $folder) }}
    {{- end }}
    {{- if $files }}
      {{- $volume := printf "metric-source-%d" (len $volumes) }}
      {{- $mounts = append $mounts (dict "name" $volume "mountPath" $folder "readOnly" true) }}
      {{- $volumes = append $volumes (dict "name" $volume "projected" (dict "sources" $files)) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- dict "args" $args "mounts" $mounts "volumes" $volumes | toJson }}
{{- end }}

apiVersion: v1
kind: Service
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager-webhook-service") | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
spec:
  selector: {{- include "yurt-manager.selector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: webhook-server, protocol: TCP}
    - {name: metrics, port: {{ int .Values.ports.metrics }}, targetPort: metrics, protocol: TCP}
---
# The manager fills it. Without `data` here, an upgrade leaves the certificate alone.
apiVersion: v1
kind: Secret
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager-webhook-certs") | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}

{{- $needs := include "yurt-manager.needs" . | fromJson }}
{{- $takingOver := include "yurt-manager.takingOver" . }}
{{- range $phase := list "mutating" "validating" }}
{{- $kind := printf "%sWebhookConfiguration" (title $phase) }}
{{- $name := printf "yurt-manager-%s-webhook-configuration" $phase }}
{{- $entries := get $needs $phase }}
{{- $stored := get (lookup "admissionregistration.k8s.io/v1" $kind "" $name) "webhooks" | default list }}
{{- if $takingOver }}
  {{- /* Upstream's pods still answer, so their list stays. The manager changes it once they are gone. */}}
  {{- $entries = $stored }}
  {{- range $entries }}{{ $_ := unset .clientConfig "caBundle" }}{{ end }}
{{- else }}
  {{- /* An operator's edits stay. Helm 3 would undo those of a field that is rendered here, and Helm 4 would fail. */}}
  {{- range $entry := $entries }}
    {{- $path := $entry.clientConfig.service.path }}
    {{- range $stored }}
      {{- $address := .clientConfig.url | default (dig "service" "path" "" .clientConfig) }}
      {{- if and (eq .name $entry.name) (hasSuffix $path $address) }}
        {{- $_ := set $entry "timeoutSeconds" .timeoutSeconds }}
        {{- $_ := set $entry "failurePolicy" .failurePolicy }}
        {{- $_ := omit .clientConfig "caBundle" | set $entry "clientConfig" }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "yurt-manager.metadata" (list $ $name) | nindent 2 }}
  {{- if $takingOver }}
  # The manager shortens upstream's timeouts once for each value.
  annotations: {fleet.yurtmanager.io/takeover: {{ quote $.Release.Revision }}}
  {{- end }}
{{- with $entries }}
webhooks: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

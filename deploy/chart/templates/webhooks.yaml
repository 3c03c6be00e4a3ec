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
{{- if $takingOver }}
  {{- /* Upstream's pods still answer, so their list stays. The manager changes it once they are gone. */}}
  {{- $entries = get (lookup "admissionregistration.k8s.io/v1" $kind "" $name) "webhooks" | default list }}
  {{- range $entries }}{{ $_ := unset .clientConfig "caBundle" }}{{ end }}
{{- end }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- include "yurt-manager.metadata" (list $ $name) | nindent 2 }}
{{- with $entries }}
webhooks: {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

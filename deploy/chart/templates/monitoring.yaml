{{- /* `--reuse-values` on a release of OpenYurt's chart brings neither key. */}}
{{- $monitor := .Values.serviceMonitor | default dict }}
{{- $rule := .Values.prometheusRule | default dict }}
{{- if $monitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager") | nindent 2 }}
    {{- with $monitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  namespace: {{ quote .Release.Namespace }}
spec:
  selector:
    matchLabels: {{- include "yurt-manager.selector" . | nindent 6 }}
  endpoints:
    - port: metrics
      interval: {{ $monitor.interval | default "30s" }}
      # A set's namespace must not be replaced by the manager's.
      honorLabels: true
      relabelings:
        - {action: replace, targetLabel: job, replacement: yurt-manager}
{{- end }}
{{- if $rule.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager") | nindent 2 }}
    {{- with $rule.labels }}{{ toYaml . | nindent 4 }}{{ end }}
  namespace: {{ quote .Release.Namespace }}
spec: {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}

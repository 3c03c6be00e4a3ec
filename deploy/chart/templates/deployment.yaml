{{- include "yurt-manager.checkNodeLifecycle" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager") | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
spec:
  replicas: {{ int .Values.replicaCount }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {{- include "yurt-manager.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "yurt-manager.selector" . | nindent 8 }}
        # Tells our pods from upstream's while both back the Service.
        fleet.yurtmanager.io/manager: "true"
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: yurt-manager
      {{- include "yurt-manager.pod" . | nindent 6 }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "yurt-manager.selector" . | nindent 14 }}
      containers:
        - {{ include "yurt-manager.container" . | indent 10 | trim }}
          args: {{- include "yurt-manager.args" . | fromJsonArray | toYaml | nindent 12 }}
          ports:
            - {name: webhook-server, containerPort: {{ int .Values.ports.webhook }}, protocol: TCP}
            - {name: metrics, containerPort: {{ int .Values.ports.metrics }}, protocol: TCP}
            - {name: health, containerPort: {{ int .Values.ports.healthProbe }}, protocol: TCP}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          livenessProbe:
            httpGet: {path: /healthz, port: health}
            initialDelaySeconds: 30
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 3
      {{- $sources := include "yurt-manager.metricSources" . | fromJson }}
      {{- $mounts := $sources.mounts }}
      {{- $volumes := $sources.volumes }}
      {{- $envBinding := dict "names" (list "envbinding") "optIn" true }}
      {{- if include "yurt-manager.runs" (list (include "yurt-manager.controllers" .) $envBinding) }}
        {{- /* That controller hands files to cue. */}}
        {{- $mounts = append $mounts (dict "name" "tmp" "mountPath" "/tmp") }}
        {{- $volumes = append $volumes (dict "name" "tmp" "emptyDir" (dict "sizeLimit" "256Mi")) }}
      {{- end }}
      {{- with (.Values.webhookClient | default dict).caConfigMap }}
        {{- $mounts = append $mounts (dict "name" "client-ca" "mountPath" "/etc/yurt-manager/client-ca" "readOnly" true) }}
        {{- $volumes = append $volumes (dict "name" "client-ca" "configMap" (dict "name" .)) }}
      {{- end }}
      {{- if $volumes }}
          volumeMounts: {{- toYaml $mounts | nindent 12 }}
      volumes: {{- toYaml $volumes | nindent 8 }}
      {{- end }}
---
apiVersion: policy/{{ semverCompare ">=1.21.0-0" .Capabilities.KubeVersion.Version | ternary "v1" "v1beta1" }}
kind: PodDisruptionBudget
metadata:
  {{- include "yurt-manager.metadata" (list . "yurt-manager") | nindent 2 }}
  namespace: {{ quote .Release.Namespace }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "yurt-manager.selector" . | nindent 6 }}

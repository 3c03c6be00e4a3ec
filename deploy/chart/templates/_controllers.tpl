{{/* What runs is read from the arguments as the binary reads them, so that extraArgs count too. */}}

{{/* The manager's arguments, as a JSON list. */}}
{{- define "yurt-manager.args" -}}
{{- $ports := .Values.ports }}
{{- $args := list
  (printf "--metrics-addr=:%d" (int $ports.metrics))
  (printf "--health-probe-addr=:%d" (int $ports.healthProbe))
  (printf "--webhook-port=%d" (int $ports.webhook))
  (printf "--v=%d" (int .Values.log.level))
  (printf "--working-namespace=%s" .Release.Namespace)
  (printf "--iot-dock-image=%s" (include "yurt-manager.image" .))
  "--apply-crds"
  "--shutdown-delay=5s" }}
{{- with .Values.leaderElectResourceName }}
  {{- $args = append $args (printf "--leader-elect-resource-name=%s" (trim .)) }}
{{- end }}
{{- with .Values.controllers }}
  {{- $args = append $args (printf "--controllers=%s" (join "," . | nospace)) }}
{{- end }}
{{- with .Values.disableIndependentWebhooks }}
  {{- $args = append $args (printf "--disable-independent-webhooks=%s" (join "," . | nospace)) }}
{{- end }}
{{- with (.Values.nodeServant | default dict).image }}
  {{- $args = append $args (printf "--node-servant-image=%s" (include "yurt-manager.nodeServantImage" .)) }}
{{- end }}
{{- $client := .Values.webhookClient | default dict }}
{{- if $client.caConfigMap }}
  {{- $args = append $args "--webhook-client-ca-file=/etc/yurt-manager/client-ca/ca.crt" }}
  {{- with $client.names }}{{ $args = append $args (printf "--webhook-client-names=%s" (join "," .)) }}{{ end }}
{{- else if $client.names }}
  {{- fail "webhookClient.names needs webhookClient.caConfigMap" }}
{{- end }}
{{- $args = concat $args (include "yurt-manager.metricSources" . | fromJson).args }}
{{- concat $args (.Values.extraArgs | default list | toStrings | compact) | toJson }}
{{- end }}

{{/* The items of a list flag, joined by commas. Takes (list args flag). */}}
{{- define "yurt-manager.items" -}}
{{- $flag := last . }}
{{- $items := list }}
{{- $previous := "" }}
{{- range first . }}
  {{- if or (hasPrefix (print $flag "=") .) (eq $previous $flag) }}
    {{- $items = trimPrefix (print $flag "=") . | nospace | splitList "," | concat $items }}
  {{- end }}
  {{- $previous = . }}
{{- end }}
{{- compact $items | join "," }}
{{- end }}

{{/* "true" if the items of --controllers switch a controller on. Takes (list items controller). */}}
{{- define "yurt-manager.runs" -}}
{{- $items := first . | splitList "," }}
{{- $controller := last . }}
{{- $runs := and (has "*" $items) (not $controller.optIn) }}
{{- range reverse $items }}
  {{- if has (trimPrefix "-" .) $controller.names }}{{ $runs = not (hasPrefix "-" .) }}{{ end }}
{{- end }}
{{- if $runs }}true{{ end }}
{{- end }}

{{/* "true" if a controller waits for objects that the cluster lacks, and is not named. Takes (list items controller). */}}
{{- define "yurt-manager.isIdle" -}}
{{- $controller := last . }}
{{- $isNamed := include "yurt-manager.runs" (list (first .) (dict "names" $controller.names "optIn" true)) }}
{{- $isIdle := and $controller.prerequisites (not $isNamed) }}
{{- range $controller.prerequisites }}
  {{- if lookup .apiVersion .kind .namespace .name }}{{ $isIdle = false }}{{ end }}
{{- end }}
{{- if $isIdle }}true{{ end }}
{{- end }}

{{- define "yurt-manager.controllers" -}}
{{- $args := include "yurt-manager.args" . | fromJsonArray }}
{{- include "yurt-manager.items" (list $args "--controllers") | default "-nodelifecycle,*" }}
{{- end }}

{{/* The rules, webhook entries and roles for users of everything that runs, as JSON. */}}
{{- define "yurt-manager.needs" -}}
{{- $catalog := .Files.Get "files/catalog.json" | replace "release-namespace" .Release.Namespace | fromJson }}
{{- $controllers := include "yurt-manager.controllers" . }}
{{- $args := include "yurt-manager.args" . | fromJsonArray }}
{{- $disabled := include "yurt-manager.items" (list $args "--disable-independent-webhooks") | lower | splitList "," }}

{{- $lease := include "yurt-manager.items" (list $args "--leader-elect-resource-name") | splitList "," | last }}
{{- range $catalog.always.rules }}
  {{- if and .namespace (has "leases" .resources) }}{{ $_ := append .resourceNames $lease | compact | uniq | set . "resourceNames" }}{{ end }}
{{- end }}

{{- $enabled := list $catalog.always }}
{{- $known := list "*" }}
{{- range $catalog.controllers }}
  {{- $known = concat $known .names }}
  {{- if include "yurt-manager.runs" (list $controllers .) }}
    {{- $isIdle := include "yurt-manager.isIdle" (list $controllers .) }}
    {{- $enabled = empty $isIdle | ternary . (dict "rules" .idleRules) | append $enabled }}
  {{- else if not (include "yurt-manager.runs" (list (print $controllers ",*") .)) }}
    {{- /* It is switched off by name, and what it did is undone. */}}
    {{- $enabled = dict "rules" .offRules | append $enabled }}
  {{- end }}
{{- end }}
{{- range splitList "," $controllers }}
  {{- if not (has (trimPrefix "-" .) $known) }}
    {{- fail (printf "controllers: %q is not a known controller; docs/reference/configure.md lists them" .) }}
  {{- end }}
{{- end }}
{{- range $catalog.independentWebhooks }}
  {{- $on := not (has "*" $disabled) }}
  {{- range .names }}{{ $on = and $on (not (has . $disabled)) }}{{ end }}
  {{- if $on }}{{ $enabled = append $enabled . }}{{ end }}
{{- end }}

{{- $needs := dict }}
{{- range $part := list "rules" "mutating" "validating" "userRoles" }}
  {{- $all := list }}
  {{- range $enabled }}{{ $all = concat $all (get . $part | default list) }}{{ end }}
  {{- $_ := set $needs $part (uniq $all) }}
{{- end }}
{{- toJson $needs }}
{{- end }}

{{/* Two owners of the node lifecycle fight over taints, and with none a dead node stays Ready. */}}
{{- define "yurt-manager.checkNodeLifecycle" -}}
{{- with lookup "apps/v1" "Deployment" .Release.Namespace "yurt-manager" }}
  {{- $lifecycle := dict "names" (list "nodelifecycle" "node-life-cycle-controller") }}
  {{- $container := first .spec.template.spec.containers }}
  {{- $before := include "yurt-manager.items" (list ($container.args | default list) "--controllers") }}
  {{- $after := include "yurt-manager.controllers" $ }}
  {{- $ran := include "yurt-manager.runs" (list $before $lifecycle) }}
  {{- $runs := include "yurt-manager.runs" (list $after $lifecycle) }}
  {{- $owner := empty $runs | ternary "kube-controller-manager" "yurt-manager" }}
  {{- if and (ne $ran $runs) (ne ($.Values.handNodeLifecycleTo | default "") $owner) }}
    {{- fail (printf "this upgrade would hand the node lifecycle to %s. Set controllers=%q to keep things as they are, or handNodeLifecycleTo=%s to go ahead" $owner ($before | default "-nodelifecycle,*") $owner) }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "slipway.fleetFile" -}}
{{- $fleet := required "There is no fleet file. Give it with --set-file fleet=slipway.yaml." .Values.fleet }}
{{- kindIs "string" $fleet | ternary $fleet (toYaml $fleet) }}
{{- end }}

{{/* As YAML: the `names` of the clusters to serve, and the settings of the `local` one if it is among them. */}}
{{- define "slipway.served" -}}
{{- $fleet := include "slipway.fleetFile" . | fromYaml }}
{{- $clusters := required (printf "The fleet file has no clusters. Check it with slipway doctor. %s" ($fleet.Error | default "")) $fleet.clusters }}
{{- $known := keys $clusters | sortAlpha }}
{{- $local := .Values.cluster }}
{{- if not (or $local .Values.remoteClusters) }}
  {{- if gt (len $known) 1 }}
    {{- fail (printf "The fleet has several clusters. Set cluster to the one that this is: %s." (join ", " $known)) }}
  {{- end }}
  {{- $local = first $known }}
{{- end }}
{{- if and .Values.remoteClusters (not .Values.kubeconfigSecret) }}
  {{- fail "remoteClusters cannot be reached without a kubeconfig. Set kubeconfigSecret." }}
{{- end }}
{{- $names := prepend .Values.remoteClusters $local | compact }}
{{- range $names }}
  {{- if not (hasKey $clusters .) }}
    {{- fail (printf "The fleet has no cluster %q. It has: %s." . (join ", " $known)) }}
  {{- end }}
  {{- if and $.Values.kubeconfigSecret (not (get $clusters . | default dict).context) }}
    {{- fail (printf "Cluster %s would follow the current context of kubeconfigSecret. Give it a context in the fleet file." .) }}
  {{- end }}
{{- end }}
{{- dict "names" $names "hasLocal" (ne $local "") "local" (get $clusters $local | default dict) | toYaml }}
{{- end }}

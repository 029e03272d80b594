{{- $served := include "slipway.served" . | fromYaml }}
{{- if and .Values.rbac.create $served.hasLocal }}
{{- $rights := .Files.Get "rights.yaml" | fromYaml }}
{{- $chosen := dict
  "LEDGER" ($served.local.ledgerNamespace | default "kube-system")
  "NODE_PODS" (($served.local.nodePods).namespace | default ($served.local.provider).namespace | default "kube-system")
  "REBOOT_PODS" (($served.local.provider).namespace | default "kube-system") }}

{{- /* Rules by namespace, and under "" those for the whole cluster. */}}
{{- $rules := dict }}
{{- range $feature := prepend .Values.rbac.features "base" | uniq }}
  {{- if not (hasKey $rights $feature) }}
    {{- fail (printf "rbac.features: there is no feature %q. Choose from: %s." $feature (keys $rights | sortAlpha | join ", ")) }}
  {{- end }}
  {{- range get $rights $feature }}
    {{- $rule := dict "apiGroups" (list .group) "resources" (list .resource) "verbs" .verbs }}
    {{- with .name }}{{ $_ := set $rule "resourceNames" (list .) }}{{ end }}
    {{- $written := .namespace | default "" }}
    {{- $namespace := get $chosen $written | default $written }}
    {{- $_ := set $rules $namespace (append (get $rules $namespace | default list) $rule) }}
  {{- end }}
{{- end }}

{{- /* These live outside the release's namespace, where another release may have the same name. */}}
{{- $name := printf "%s:%s" .Release.Namespace (include "slipway.name" .) }}
{{- range $namespace, $granted := $rules }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" $name "labels" (include "slipway.selector" $ | fromYaml) }}
{{- with $namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml (uniq $granted) | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "slipway.name" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}

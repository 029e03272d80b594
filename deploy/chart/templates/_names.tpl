{{- define "slipway.name" -}}
{{ contains "slipway" .Release.Name | ternary .Release.Name (printf "%s-slipway" .Release.Name) }}
{{- end }}

{{/* Slipway knows its own pods by the first label. Reboot pods have it too, so the last tells workers from them. */}}
{{- define "slipway.selector" -}}
app.kubernetes.io/name: slipway
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/component: worker
{{- end }}

{{- define "slipway.metadata" -}}
name: {{ include "slipway.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "slipway.selector" . | nindent 2 }}
{{- end }}

apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "slipway.metadata" . | nindent 2 }}
  annotations:
    {{- with .Values.identity.aws.roleArn }}
    eks.amazonaws.com/role-arn: {{ quote . }}
    {{- end }}
    {{- with .Values.identity.azure.clientId }}
    azure.workload.identity/client-id: {{ quote . }}
    {{- end }}
    {{- with .Values.identity.azure.tenantId }}
    azure.workload.identity/tenant-id: {{ quote . }}
    {{- end }}

{{- $served := include "slipway.served" . | fromYaml -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "slipway.metadata" . | nindent 2 }}
data:
  slipway.yaml: {{ include "slipway.fleetFile" . | toJson }}
  {{- with $served.local.context }}
  # The context that operators use for this cluster means the service account here, so one fleet file serves both.
  kubeconfig: |
    apiVersion: v1
    kind: Config
    contexts:
      - name: {{ quote . }}
        {{- if $.Values.singleNode }}
        # With no cluster and no user it is the pod's own, by an address that needs no DNS.
        context: { namespace: {{ quote $.Release.Namespace }} }
        {{- else }}
        context: { cluster: slipway-local, user: slipway-local }
        {{- end }}
    clusters:
      - name: slipway-local
        cluster:
          server: https://kubernetes.default.svc
          certificate-authority: /var/run/secrets/kubernetes.io/serviceaccount/ca.crt
    users:
      - name: slipway-local
        user:
          tokenFile: /var/run/secrets/kubernetes.io/serviceaccount/token
  {{- end }}

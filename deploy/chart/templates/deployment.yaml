{{- $served := include "slipway.served" . | fromYaml }}
{{- $temporal := .Values.temporal }}
{{- $tls := $temporal.tls }}
{{- $secrets := dict "remote" .Values.kubeconfigSecret "temporal-client" $tls.clientSecret "temporal-ca" $tls.caSecret }}
{{- $kubeconfigs := list (and $served.local.context "/etc/slipway/kubeconfig") (and .Values.kubeconfigSecret "/etc/slipway-remote/config") -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "slipway.metadata" . | nindent 2 }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      {{- include "slipway.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "slipway.selector" . | nindent 8 }}
        {{- if .Values.identity.azure.clientId }}
        azure.workload.identity/use: "true"
        {{- end }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: {{ include "slipway.name" . }}
      terminationGracePeriodSeconds: {{ .Values.terminationGracePeriodSeconds }}
      priorityClassName: {{ quote .Values.priorityClassName }}
      dnsPolicy: {{ .Values.dnsPolicy | default (ternary "Default" "ClusterFirst" .Values.singleNode) }}
      imagePullSecrets: {{ toJson .Values.image.pullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      affinity:
        {{- if .Values.singleNode }}
        # A draining node has this label. Spreading would score as high for that empty node, so it is left out.
        nodeAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              preference:
                matchExpressions:
                  - { key: node.kubernetes.io/exclude-from-external-load-balancers, operator: DoesNotExist }
        {{- else }}
        # Only preferred, so that both replicas run on a single node.
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "slipway.selector" . | nindent 20 }}
        {{- end }}
      tolerations:
        # A worker with nowhere else to go stays through the reboot, however long that takes: its replacement could not
        # start on the cordoned node, and nobody would be left to uncordon it.
        - { key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute }
        - { key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute }
        {{- if .Values.singleNode }}
        - { key: node.kubernetes.io/unschedulable, operator: Exists, effect: NoSchedule }
        {{- end }}
        {{- range .Values.tolerations }}
        - {{ toJson . }}
        {{- end }}
      containers:
        - name: worker
          image: "{{ required "There is no image. Build the Dockerfile, push it, and set image.repository." .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}"
          args: [worker, --file, /etc/slipway/slipway.yaml, --cluster, {{ join "," $served.names | quote }}]
          env:
            - { name: HOME, value: /tmp }
            - { name: SLIPWAY_LISTEN, value: ":{{ .Values.port }}" }
            {{- with compact $kubeconfigs }}
            - { name: KUBECONFIG, value: {{ join ":" . | quote }} }
            {{- end }}
            - { name: TEMPORAL_ADDRESS, value: {{ required "A worker in a pod needs an outside Temporal server. Set temporal.address." $temporal.address | quote }} }
            - { name: TEMPORAL_NAMESPACE, value: {{ quote $temporal.namespace }} }
            {{- if or $tls.enabled $tls.clientSecret $tls.caSecret $tls.serverName $temporal.apiKeySecret }}
            - { name: TEMPORAL_TLS, value: "true" }
            {{- end }}
            {{- if $tls.clientSecret }}
            - { name: TEMPORAL_TLS_CLIENT_CERT_PATH, value: /etc/slipway-temporal-client/tls.crt }
            - { name: TEMPORAL_TLS_CLIENT_KEY_PATH, value: /etc/slipway-temporal-client/tls.key }
            {{- end }}
            {{- if $tls.caSecret }}
            - { name: TEMPORAL_TLS_SERVER_CA_CERT_PATH, value: /etc/slipway-temporal-ca/ca.crt }
            {{- end }}
            {{- with $tls.serverName }}
            - { name: TEMPORAL_TLS_SERVER_NAME, value: {{ quote . }} }
            {{- end }}
            {{- with $temporal.apiKeySecret }}
            - name: TEMPORAL_API_KEY
              valueFrom:
                secretKeyRef: { name: {{ quote . }}, key: api-key }
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          envFrom: {{ toJson .Values.envFrom }}
          ports:
            - { name: http, containerPort: {{ .Values.port }} }
          startupProbe:
            httpGet: { path: /livez, port: http }
            periodSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: { path: /livez, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            # The whole folder, since a kubelet never updates a file mounted by subPath.
            - { name: fleet, mountPath: /etc/slipway, readOnly: true }
            - { name: tmp, mountPath: /tmp }
            {{- range $name, $secret := $secrets }}
            {{- if $secret }}
            - { name: {{ $name }}, mountPath: /etc/slipway-{{ $name }}, readOnly: true }
            {{- end }}
            {{- end }}
            {{- range .Values.volumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - { name: fleet, configMap: { name: {{ include "slipway.name" . }} } }
        - { name: tmp, emptyDir: {} }
        {{- range $name, $secret := $secrets }}
        {{- if $secret }}
        - { name: {{ $name }}, secret: { secretName: {{ quote $secret }} } }
        {{- end }}
        {{- end }}
        {{- range .Values.volumes }}
        - {{ toJson . }}
        {{- end }}

{{- $name := include "sweepwatch.name" . -}}
{{- $scheme := ternary "HTTPS" "HTTP" .Values.tls.readPort -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "sweepwatch.labels" . | nindent 4 }}
  annotations: {{ toJson .Values.annotations }}
spec:
  replicas: {{ .Values.replicas }}
  {{- if include "sweepwatch.stopsFirst" . }}
  strategy: {type: Recreate}
  {{- else }}
  strategy: {type: RollingUpdate, rollingUpdate: {maxUnavailable: 0, maxSurge: 1}}
  {{- end }}
  selector:
    matchLabels: {{- include "sweepwatch.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- merge (include "sweepwatch.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      annotations:
        checksum/config: {{ list (include "sweepwatch.configuration" .) .Values.inventory | toJson | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 45
      securityContext: {{ toJson .Values.podSecurityContext }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{- include "sweepwatch.selector" . | nindent 14 }}
      containers:
        - name: sweepwatch
          image: {{ include "sweepwatch.image" . | quote }}
          imagePullPolicy: {{ quote .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/sweepwatch/config/sweepwatch.yaml
            {{- if .Values.ingress.enabled }}
            - --behind-proxy
            {{- end }}
            {{- if .Values.tls.secret }}
            - --tls-cert=/etc/sweepwatch/tls/tls.crt
            - --tls-key=/etc/sweepwatch/tls/tls.key
            - {{ ternary "--read-tls" "--no-read-tls" .Values.tls.readPort }}
            {{- end }}
            {{- if .Values.tls.clientCaSecret }}
            - --tls-client-ca=/etc/sweepwatch/client-ca/ca.crt
            {{- end }}
          env:
            - name: SWEEPWATCH_DB
              {{- if .Values.postgres.secret }}
              valueFrom:
                secretKeyRef: {name: {{ quote .Values.postgres.secret }}, key: {{ quote .Values.postgres.key }}}
              {{- else }}
              value: /var/lib/sweepwatch/sweepwatch.db
              {{- end }}
            {{- with .Values.extraEnv }}{{ toYaml . | nindent 12 }}{{ end }}
          ports:
            - {name: otlp-grpc, containerPort: 4317}
            - {name: otlp-http, containerPort: 4318}
            - {name: read, containerPort: 9478}
          # The ports open after the migrations, which get ten minutes.
          startupProbe:
            httpGet: {path: /healthz, port: read, scheme: {{ $scheme }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          # Not /readyz: a restart does not fix a database that is down.
          livenessProbe:
            httpGet: {path: /healthz, port: read, scheme: {{ $scheme }}}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: read, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- if .Values.postgres.secret }}
          # Keeps serving until the load balancer has turned to the other replicas.
          lifecycle:
            preStop:
              exec: {command: [sleep, "15"]}
          {{- end }}
          resources: {{ toJson .Values.resources }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/sweepwatch/config, readOnly: true}
            - {name: auth, mountPath: /etc/sweepwatch/auth, readOnly: true}
            - {name: data, mountPath: /var/lib/sweepwatch}
            - {name: tmp, mountPath: /tmp}
            {{- if .Values.tls.secret }}
            - {name: tls, mountPath: /etc/sweepwatch/tls, readOnly: true}
            {{- end }}
            {{- if .Values.tls.clientCaSecret }}
            - {name: client-ca, mountPath: /etc/sweepwatch/client-ca, readOnly: true}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          projected:
            sources:
              - secret: {name: {{ $name }}-configuration}
              {{- if or .Values.inventory .Values.inventoryConfigMap }}
              - configMap: {name: {{ .Values.inventoryConfigMap | default $name | quote }}}
              {{- end }}
        - {name: auth, secret: {secretName: {{ quote .Values.auth.secret }}}}
        - {name: tmp, emptyDir: {}}
        {{- if .Values.postgres.secret }}
        - {name: data, emptyDir: {}}
        {{- else }}
        - {name: data, persistentVolumeClaim: {claimName: {{ .Values.sqlite.existingClaim | default $name | quote }}}}
        {{- end }}
        {{- with .Values.tls.secret }}
        - {name: tls, secret: {secretName: {{ quote . }}}}
        {{- end }}
        {{- with .Values.tls.clientCaSecret }}
        - {name: client-ca, secret: {secretName: {{ quote . }}, items: [{key: ca.crt, path: ca.crt}]}}
        {{- end }}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}

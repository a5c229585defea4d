{{- if .Values.ingress.enabled }}
{{- $part := dict "Release" .Release "part" "nginx" }}
{{- $name := include "sweepwatch.proxyName" $part }}
# The Ingress ends TLS and passes everything to this nginx, so the routes and limits are the same with any controller.
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ $name }}
  labels: {{- include "sweepwatch.labels" . | nindent 4 }}
data:
  nginx.conf: {{ toJson .Values.ingress.nginx.config }}
  listen.conf: |
    listen 8080;
    listen 8081 http2;
    {{- range .Values.ingress.trustedProxies }}
    set_real_ip_from {{ . }};
    {{- end }}
    real_ip_header X-Forwarded-For;
    real_ip_recursive on;
  upstreams.conf: |
    upstream otlp_grpc { server {{ include "sweepwatch.name" . }}:4317; keepalive 32; }
    upstream otlp_http { server {{ include "sweepwatch.name" . }}:4318; keepalive 32; keepalive_timeout 15s; }
    upstream sign_in { server {{ include "sweepwatch.proxyName" (dict "Release" .Release "part" "sign-in") }}:4180; }
---
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {{- include "sweepwatch.labels" . | nindent 4 }}
spec:
  selector: {{- include "sweepwatch.proxySelector" $part | nindent 4 }}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
# gRPC has a Service of its own, because Traefik takes a backend's protocol from an annotation on the Service.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "sweepwatch.proxyName" (dict "Release" .Release "part" "grpc") }}
  labels: {{- include "sweepwatch.labels" . | nindent 4 }}
  annotations: {traefik.ingress.kubernetes.io/service.serversscheme: h2c}
spec:
  selector: {{- include "sweepwatch.proxySelector" $part | nindent 4 }}
  ports:
    - {name: grpc, port: 8081, targetPort: grpc, appProtocol: kubernetes.io/h2c}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
  labels: {{- include "sweepwatch.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.ingress.replicas }}
  selector:
    matchLabels: {{- include "sweepwatch.proxySelector" $part | nindent 6 }}
  template:
    metadata:
      labels: {{- include "sweepwatch.proxySelector" $part | nindent 8 }}
      annotations:
        checksum/config: {{ list .Values.ingress.nginx.config .Values.ingress.trustedProxies | toJson | sha256sum | quote }}
    spec:
      {{- include "sweepwatch.proxyPod" . | nindent 6 }}
      containers:
        - name: nginx
          image: {{ quote .Values.ingress.nginx.image }}
          command: [nginx, -c, /etc/sweepwatch-proxy/nginx.conf, -e, stderr, -g, "daemon off; pid /var/cache/nginx/pid;"]
          ports:
            - {name: http, containerPort: 8080}
            - {name: grpc, containerPort: 8081}
          readinessProbe:
            tcpSocket: {port: http}
          # Keeps serving until the controller has turned to the other replicas.
          lifecycle:
            preStop:
              exec: {command: [sleep, "15"]}
          resources: {{ toJson .Values.ingress.nginx.resources }}
          securityContext: {allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: config, mountPath: /etc/sweepwatch-proxy, readOnly: true}
            - {name: cache, mountPath: /var/cache/nginx}
      volumes:
        - {name: config, configMap: {name: {{ $name }}}}
        - {name: cache, emptyDir: {}}
{{- end }}

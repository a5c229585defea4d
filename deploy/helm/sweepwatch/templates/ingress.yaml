{{- if .Values.ingress.enabled }}
{{- $nginx := include "sweepwatch.proxyName" (dict "Release" .Release "part" "nginx") }}
{{- $grpc := include "sweepwatch.proxyName" (dict "Release" .Release "part" "grpc") }}
{{- with .Values.ingress }}
# gRPC has an Ingress of its own, because some controllers take a backend's protocol from an annotation.
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "sweepwatch.name" $ }}-grpc
  labels: {{- include "sweepwatch.labels" $ | nindent 4 }}
  annotations: {{ toJson .grpcAnnotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}]
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- range list "logs.v1.LogsService" "metrics.v1.MetricsService" "trace.v1.TraceService" }}
          - path: /opentelemetry.proto.collector.{{ . }}/Export
            pathType: ImplementationSpecific  # ingress-nginx refuses a dot in the other types
            backend: {service: {name: {{ $grpc }}, port: {name: grpc}}}
          {{- end }}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  name: {{ include "sweepwatch.name" $ }}
  labels: {{- include "sweepwatch.labels" $ | nindent 4 }}
  annotations: {{ toJson .annotations }}
spec:
  {{- with .className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  tls: [{hosts: [{{ quote .host }}], secretName: {{ quote .tlsSecret }}}]
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          - path: /
            pathType: Prefix
            backend: {service: {name: {{ $nginx }}, port: {name: http}}}
{{- end }}
{{- end }}

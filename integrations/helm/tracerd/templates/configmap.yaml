apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tracerd.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tracerd.labels" . | nindent 4 }}
data:
  tracerd.conf: |
    {{- include "tracerd.conf" . | nindent 4 }}

{{- define "tracerd.name" -}}
{{- ternary .Release.Name (printf "%s-tracerd" .Release.Name) (contains "tracerd" .Release.Name) | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{/* 'tracectl fleet --kubectl' finds the pods by the first of these. */}}
{{- define "tracerd.selector" -}}
app.kubernetes.io/name: tracerd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tracerd.labels" -}}
{{ include "tracerd.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{- define "tracerd.image" -}}
{{ printf "%s:%v" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}

{{- define "tracerd.hasMetrics" -}}
{{- if or .Values.metrics.enabled .Values.metrics.hostDirectory }}yes{{ end }}
{{- end }}

{{/* Helm holds numbers as floats, and would write a large one with an exponent. */}}
{{- define "tracerd.keys" -}}
{{- range $key, $value := . }}
{{- range kindIs "slice" $value | ternary $value (list $value) }}
{{ $key }}={{ kindIs "float64" . | ternary (toJson .) . | quote }}
{{- end }}
{{- end }}
{{- end }}

{{- define "tracerd.conf" -}}
{{- range $key := list "Dir" "Socket" "MetricsFile" "ContainerLogs" }}
{{- if hasKey $.Values.settings $key }}
{{- fail (printf "settings.%s belongs to the chart. See hostPaths and metrics instead." $key) }}
{{- end }}
{{- end }}
{{- if and .Values.settings.Stacks (not .Values.stacks.enabled) }}
{{- fail "settings.Stacks needs stacks.enabled." }}
{{- end -}}
[Daemon]
{{- if include "tracerd.hasMetrics" . }}
MetricsFile=/metrics/tracerd.prom
{{- end }}
{{- include "tracerd.keys" .Values.settings }}
{{- range $name, $keys := .Values.triggers }}

[Trigger {{ $name }}]
{{- include "tracerd.keys" $keys }}
{{- end }}
{{- end }}

apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "tracerd.name" . }}
  namespace: {{ .Release.Namespace }}
  labels: {{- include "tracerd.labels" . | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "tracerd.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "tracerd.labels" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        kubectl.kubernetes.io/default-container: tracerd
        checksum/config: {{ include "tracerd.conf" . | sha256sum }}
        {{- if and .Values.metrics.enabled (not .Values.metrics.podMonitor.enabled) }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .Values.metrics.port | quote }}
        {{- end }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      {{- if .Values.stacks.enabled }}
      hostPID: true
      {{- end }}
      priorityClassName: {{ .Values.priorityClassName | quote }}
      imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
      nodeSelector: {{ toJson .Values.nodeSelector }}
      tolerations: {{ toJson .Values.tolerations }}
      affinity: {{ toJson .Values.affinity }}
      containers:
        - name: tracerd
          image: {{ include "tracerd.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [--config, /etc/tracerd/tracerd.conf]
          env:
            - name: TRACERD_HOSTNAME
              valueFrom: {fieldRef: {fieldPath: spec.nodeName}}
            - name: TZ
              value: {{ .Values.timeZone | quote }}
          securityContext:
            # Kubernetes gives added capabilities to no other user.
            runAsUser: 0
            capabilities: {drop: [ALL], add: [BPF, PERFMON]}
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {{ toJson .Values.seccompProfile }}
          resources: {{ toJson .Values.resources }}
          # Each probe starts a process on the node, so they are rare. An overloaded node is slow to
          # answer, and that is when tracerd must not be restarted.
          startupProbe:
            exec: {command: [tracectl, status]}
            periodSeconds: 5
            timeoutSeconds: 30
            failureThreshold: 60
          readinessProbe:
            exec: {command: [tracectl, status]}
            periodSeconds: 60
            timeoutSeconds: 30
          livenessProbe:
            exec: {command: [tracectl, status]}
            periodSeconds: 120
            timeoutSeconds: 60
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: config, mountPath: /etc/tracerd, readOnly: true}
            - {name: files, mountPath: /var/lib/tracerd}
            - {name: container-logs, mountPath: /var/log/containers, readOnly: true}
            - {name: sockets, mountPath: /run/tracerd}
            - {name: scratch, mountPath: /var/tmp}
            {{- if include "tracerd.hasMetrics" . }}
            - {name: metrics, mountPath: /metrics}
            {{- end }}
        {{- if .Values.stacks.enabled }}
        - name: symbols
          image: {{ include "tracerd.image" . }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [tracerd-symbols, --socket, /run/tracerd/symbols]
          securityContext:
            runAsUser: 0
            # With the last two, the process that parses programs becomes nobody.
            capabilities: {drop: [ALL], add: [SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SETUID, SETGID]}
            privileged: false
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {{ toJson .Values.seccompProfile }}
            # A runtime's profile hides the processes that have another.
            appArmorProfile: {type: Unconfined}
          resources: {{ toJson .Values.stacks.resources }}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: sockets, mountPath: /run/tracerd}
        {{- end }}
        {{- if .Values.metrics.enabled }}
        - name: exporter
          image: {{ .Values.metrics.image | quote }}
          args:
            - --collector.disable-defaults
            - --collector.textfile
            - --collector.textfile.directory=/metrics
            - --web.disable-exporter-metrics
            - --web.listen-address=:{{ .Values.metrics.port }}
          ports:
            - {name: metrics, containerPort: {{ .Values.metrics.port }}}
          securityContext:
            runAsUser: 65534
            runAsGroup: 65534
            runAsNonRoot: true
            capabilities: {drop: [ALL]}
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
          resources: {{ toJson .Values.metrics.resources }}
          readinessProbe:
            httpGet: {port: metrics, path: /}
            timeoutSeconds: 10
          volumeMounts:
            - {name: metrics, mountPath: /metrics, readOnly: true}
        {{- end }}
      volumes:
        - name: config
          configMap: {name: {{ include "tracerd.name" . }}}
        - name: files
          hostPath: {path: {{ .Values.hostPaths.files | quote }}, type: DirectoryOrCreate}
        # Only its links' names are read. The logs that they lead to are not mounted.
        - name: container-logs
          hostPath: {path: {{ .Values.hostPaths.containerLogs | quote }}, type: DirectoryOrCreate}
        - name: sockets
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        # A fleet's recording waits here until it is collected.
        - name: scratch
          emptyDir: {}
        {{- if .Values.metrics.hostDirectory }}
        - name: metrics
          hostPath: {path: {{ .Values.metrics.hostDirectory | quote }}, type: Directory}
        {{- else if .Values.metrics.enabled }}
        - name: metrics
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
        {{- end }}

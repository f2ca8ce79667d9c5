# One agent on each node, for all of its Node.js processes. It is not a privileged container.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jsprof
spec:
  selector:
    matchLabels: {app: jsprof}
  template:
    metadata:
      labels: {app: jsprof}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      nodeSelector: {kubernetes.io/os: linux, kubernetes.io/arch: amd64}
      containers:
        - name: jsprof
          image: jsprof # from the Dockerfile beside this file
          # An IPv6 address needs the brackets, and an IPv4 one may have them.
          args: [agent, --spool, /spool, --listen, "[$(POD_IP)]:9464"]
          env:
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://otel-collector:4318"}
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: OTEL_RESOURCE_ATTRIBUTES, value: "host.name=$(NODE),k8s.node.name=$(NODE)"}
          ports:
            - {name: metrics, containerPort: 9464}
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 30
          securityContext:
            # Kubernetes gives capabilities to no other user.
            runAsUser: 0
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            seccompProfile: {type: RuntimeDefault}
            # The runtime's default profile lets a process read only others that have the same one, and so none of the node's own.
            # Before Kubernetes 1.30, annotate the pod instead: container.apparmor.security.beta.kubernetes.io/jsprof: unconfined
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              # SETUID and SETGID let it read source maps and package.json with each application's rights.
              # Where kernel.perf_event_paranoid is above 2, perf events need SYS_ADMIN in place of PERFMON; without it ptrace is used.
              add: [PERFMON, SYS_PTRACE, SETUID, SETGID]
          resources:
            requests: {cpu: 20m, memory: 128Mi}
            limits: {memory: 512Mi}
          volumeMounts:
            - {name: spool, mountPath: /spool}
      volumes:
        - name: spool
          hostPath: {path: /var/lib/jsprof/spool, type: DirectoryOrCreate}

# The agent beside one application. It sees this pod's processes and no others.
apiVersion: v1
kind: Pod
metadata:
  name: shop
spec:
  shareProcessNamespace: true
  containers:
    - name: app
      image: shop
    - name: jsprof
      image: jsprof # from the Dockerfile beside this file
      args: [agent, --spool, /spool]
      env:
        - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://otel-collector:4318"}
        - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
        - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
        - {name: OTEL_RESOURCE_ATTRIBUTES, value: "k8s.pod.name=$(POD),k8s.namespace.name=$(NAMESPACE),host.name=$(NODE)"}
      securityContext:
        # Kubernetes gives capabilities to no other user.
        runAsUser: 0
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        seccompProfile: {type: RuntimeDefault}
        capabilities:
          drop: [ALL]
          # SETUID and SETGID let it read source maps and package.json with the application's rights.
          # Where kernel.perf_event_paranoid is above 2, perf events need SYS_ADMIN in place of PERFMON; without it ptrace is used.
          add: [PERFMON, SYS_PTRACE, SETUID, SETGID]
      resources:
        requests: {cpu: 10m, memory: 64Mi}
        limits: {memory: 256Mi}
      volumeMounts:
        - {name: spool, mountPath: /spool}
  volumes:
    - name: spool
      emptyDir: {sizeLimit: 300Mi}

apiVersion: apps/v1
kind: Deployment
metadata:
  name: sellout
spec:
  # No `replicas`: each apply would undo the autoscaler's work.
  selector:
    matchLabels: {app.kubernetes.io/name: sellout}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  minReadySeconds: 10 # Callers look names up every 5 s.
  template:
    metadata:
      labels: {app.kubernetes.io/name: sellout}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # Their variables would start with SELLOUT_, like settings.
      terminationGracePeriodSeconds: 90 # The pause below, a 60 s `?wait`, and 10 s for orders to settle.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: sellout}
      containers:
        - name: sellout
          image: sellout
          args: [serve, --role, $(ROLE)]
          workingDir: /etc/sellout # So that commands under `kubectl exec` find sellout.toml too.
          env:
            - name: ROLE
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['app.kubernetes.io/component']"}
          envFrom:
            - secretRef: {name: sellout}
          ports:
            - {name: public, containerPort: 9000} # Only a gateway listens here.
            - {name: internal, containerPort: 9001}
          # The port opens only after migrations.
          startupProbe:
            httpGet: {path: /healthz, port: internal}
            periodSeconds: 2
            failureThreshold: 150
          # Not /readyz: a restart mends no database or broker.
          livenessProbe:
            httpGet: {path: /healthz, port: internal}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: internal}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # It stops listening on SIGTERM, so the ingress controller has to hear first.
            preStop:
              sleep: {seconds: 5}
          resources:
            # No CPU limit: it would throttle the very second that a sale opens.
            requests: {cpu: 500m, memory: 256Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/sellout, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: settings
          configMap: {name: sellout}
        - name: data # Only for what Nacos last said.
          emptyDir: {sizeLimit: 64Mi}

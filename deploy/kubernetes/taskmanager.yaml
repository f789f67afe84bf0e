# The nodes that run the jobs. They need no lasting name: nodes know each other by the cluster's certificate authority.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: taskmanager
spec:
  replicas: 3
  # A new pod joins before an old one drains, so that the jobs have slots to move to.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}
      containers:
        - name: weir
          image: weir
          args:
            - node
            - --config=/etc/weir/config.yaml
            - --role=taskmanager
            - --listen=$(POD_IP):6123
            - --http=$(POD_IP):8081
            - --slots=$(CORES)
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: CORES, valueFrom: {resourceFieldRef: {resource: requests.cpu}}}
          # State takes 40% of the memory limit, and spills to the volume `local` beyond that.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          ports:
            - {name: node, containerPort: 6123}
            - {name: https, containerPort: 8081}
          livenessProbe:
            httpGet: {path: /health, port: https, scheme: HTTPS}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /ready, port: https, scheme: HTTPS}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /etc/weir, readOnly: true}
            - {name: certificates, mountPath: /etc/weir-certificates, readOnly: true}
            - {name: shared, mountPath: /shared}
            - {name: local, mountPath: /var/lib/weir}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: weir}
        - name: certificates
          secret: {secretName: weir-certificates, defaultMode: 0440}
        - name: shared
          persistentVolumeClaim: {claimName: shared}
        - {name: local, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: taskmanager
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: taskmanager}

# A leader and a standby. Nodes find the leader through ZooKeeper, at its pod's address. Clients check its certificate, so
# they are sent to its name, which a StatefulSet keeps.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: jobmanager
spec:
  replicas: 2
  serviceName: jobmanager
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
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
            matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
      containers:
        - name: weir
          image: weir
          args:
            - node
            - --config=/etc/weir/config.yaml
            - --role=jobmanager
            - --listen=$(POD_IP):6123
            - --http=0.0.0.0:8081
            - -Drest.address=$(POD_NAME).jobmanager.$(NAMESPACE).svc
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: NAMESPACE, valueFrom: {fieldRef: {fieldPath: metadata.namespace}}}
            # These are for the commands that `kubectl exec` runs.
            - name: WEIR_CLUSTER
              value: https://jobmanager-0.jobmanager.$(NAMESPACE).svc:8081,https://jobmanager-1.jobmanager.$(NAMESPACE).svc:8081
            - {name: WEIR_CERTIFICATES, value: /etc/weir-certificates}
          resources:
            requests: {cpu: 250m, memory: 1Gi}
            limits: {memory: 1Gi}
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
apiVersion: v1
kind: Service
metadata:
  name: jobmanager
spec:
  clusterIP: None
  # A name must resolve during an election too.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}
  ports:
    - {name: https, port: 8081}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: jobmanager
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: jobmanager}

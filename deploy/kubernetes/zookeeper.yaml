# Elects the leader. To use a ZooKeeper of your own, leave this file out and name that one in config/config.yaml.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: zookeeper
spec:
  replicas: 3
  serviceName: zookeeper-peers
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: zookeeper}
  template:
    metadata:
      labels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: zookeeper}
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
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: zookeeper}
      containers:
        - name: zookeeper
          image: weir-zookeeper
          command:
            - bash
            - -ec
            - |
              expr "${POD_NAME##*-}" + 1 >/data/myid
              exec java -Xmx256m -XX:+UseSerialGC -XX:TieredStopAtLevel=1 \
                org.apache.zookeeper.server.quorum.QuorumPeerMain /config/zoo.cfg
          env:
            - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
            - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
          resources:
            requests: {cpu: 100m, memory: 512Mi}
            limits: {memory: 512Mi}
          ports:
            - {name: client, containerPort: 2181}
            - {name: quorum, containerPort: 2888}
            - {name: election, containerPort: 3888}
          # A server has a mode only while it is part of a quorum.
          readinessProbe:
            exec:
              command: [bash, -c, 'exec 3<>"/dev/tcp/$POD_IP/2181" && echo srvr >&3 && grep -q ^Mode: <&3']
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: {name: zookeeper}
        - {name: tmp, emptyDir: {}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 1Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: zookeeper-peers
spec:
  clusterIP: None
  # The servers become ready by finding each other.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: weir, app.kubernetes.io/component: zookeeper}
  ports:
    - {name: quorum, port: 2888}
    - {name: election, port: 3888}
---
apiVersion: v1
kind: Service
metadata:
  name: zookeeper
spec:
  selector: {app.kubernetes.io/name: weir, app.kubernetes.io/component: zookeeper}
  ports:
    - {name: client, port: 2181}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: zookeeper
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: zookeeper}
---
# ZooKeeper has neither TLS nor a password here, so only nodes and its peers may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: zookeeper
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/name: weir, app.kubernetes.io/component: zookeeper}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: weir}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [jobmanager, taskmanager, zookeeper]}

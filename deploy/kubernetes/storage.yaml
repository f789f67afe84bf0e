# Jobs, checkpoints, savepoints, input and output. All nodes mount it at /shared.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: shared
spec:
  # Add a storageClassName if the default class cannot serve several hosts.
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 20Gi}

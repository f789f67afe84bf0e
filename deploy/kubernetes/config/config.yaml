# The options of every node; docs/node-options.md lists them.
high-availability:
  type: zookeeper
  zookeeper.quorum: zookeeper:2181
  storageDir: /shared/weir
weir.node.certificates: /etc/weir-certificates
# Shorter than the pods' terminationGracePeriodSeconds.
weir.node.drain-timeout: 30s
log.format: json

# The options of weir.service; /usr/share/doc/weir/docs/node-options.md lists them all.
# As it stands, the node is a whole cluster that only this host can reach, at http://127.0.0.1:8081.
weir.node.role: all

# To span hosts, run `weir certificates /etc/weir/certificates --host host1` once, copy that folder to every host, and
# give it to the user weir. Then set these on every host:
#weir.node.certificates: /etc/weir/certificates
#jobmanager.rpc.address: host1
#jobmanager.bind-host: 0.0.0.0
#rest.bind-address: 0.0.0.0
#execution.checkpointing.dir: /shared/checkpoints

# On every host but host1, also change the role above to taskmanager, and name the host:
#taskmanager.host: host2
#taskmanager.bind-host: 0.0.0.0
#taskmanager.rpc.port: 6123

# A highly available Weir cluster with TLS. docs/kubernetes.md has the steps.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
# The certificate and prometheus.yml name this namespace too.
namespace: weir
resources:
  - storage.yaml
  - zookeeper.yaml
  - jobmanager.yaml
  - taskmanager.yaml
  - prometheus.yaml
# Pods are replaced when their file changes.
configMapGenerator:
  - name: weir
    files: [config/config.yaml]
  - name: zookeeper
    files: [config/zoo.cfg]
  - name: prometheus
    files: [config/prometheus.yml]
images:
  - name: weir
    newName: registry.example.com/weir
    newTag: 0.1.0
  - name: weir-zookeeper
    newName: registry.example.com/weir-zookeeper
    newTag: 0.1.0

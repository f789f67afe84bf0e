# The leader has the figures of all jobs, and either JobManager may lead.
scrape_configs:
  - job_name: weir
    scrape_interval: 5s
    scheme: https
    tls_config:
      ca_file: /etc/weir-certificates/ca.pem
    authorization:
      credentials_file: /etc/weir-certificates/token
    static_configs:
      - targets:
          - jobmanager-0.jobmanager.weir.svc:8081
          - jobmanager-1.jobmanager.weir.svc:8081

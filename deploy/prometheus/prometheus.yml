global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Every web process reports the whole installation, so scrape one address. More would count everything twice.
  - job_name: duebell
    authorization:
      credentials_file: /monitoring/metrics_key
    static_configs:
      - targets: ["web:8000"]

  - job_name: postgres
    static_configs:
      - targets: ["postgres-exporter:9187"]

  - job_name: redis
    static_configs:
      - targets: ["redis-exporter:9121"]

apiVersion: 1
providers:
  - name: duebell
    type: file
    options:
      path: /etc/grafana/dashboards

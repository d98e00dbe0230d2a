apiVersion: 1
providers:
  - name: tagsim
    type: file
    options:
      path: /etc/grafana/dashboards

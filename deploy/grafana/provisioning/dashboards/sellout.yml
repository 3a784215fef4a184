apiVersion: 1

providers:
  - name: sellout
    folder: Sellout
    type: file
    options:
      # Mount deploy/grafana/dashboards here.
      path: /var/lib/grafana/dashboards

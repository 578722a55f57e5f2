# Scrapes the sandbox. For a deployment, list each process's --metrics-listen, and keep the job's name.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: tallyline
    static_configs:
      - targets: ["127.0.0.1:8404"]

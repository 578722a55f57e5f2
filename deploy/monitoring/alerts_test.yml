# Run with `promtool test rules`. Each case lists every alert that fires, so all others are shown to stay quiet.
# Most begin just short of their limit, and cross it after 20 minutes. A sample is a minute.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a consent warning that is not made
    interval: 1m
    input_series:
      - &running {series: 'tallyline_process_info{role="all"}', values: 1x60}
      - {series: 'tallyline_queue_oldest_seconds{queue="consent_warnings"}', values: 290x19 310x40}
    promql_expr_test:
      - {expr: &firing 'sum without (alertstate, severity, objective) (ALERTS{alertstate="firing"})', eval_time: 29m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="ConsentWarningsLate"}', value: 1}]}

  - name: a consent warning that is not delivered, which two processes report once
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_consent_warnings_undelivered_oldest_seconds{instance="a"}', values: 3500x19 3700x40}
      - {series: 'tallyline_consent_warnings_undelivered_oldest_seconds{instance="b"}', values: 3500x19 3700x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="ConsentWarningsUndelivered"}', value: 1}]}

  - name: errors page, however prompt, and the page ends with them
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_http_answer_seconds_count{route="POST /v1/payment-intents", code="201"}', values: 0+1000x60}
      - {series: 'tallyline_http_answer_seconds_bucket{route="POST /v1/payment-intents", code="201", le="3"}', values: 0+1000x60}
      - {series: 'tallyline_http_answer_seconds_count{route="POST /v1/payment-intents", code="503"}', values: 0x19 0+300x10 3000x30}
      - {series: 'tallyline_http_answer_seconds_bucket{route="POST /v1/payment-intents", code="503", le="3"}', values: 0x19 0+300x10 3000x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 28m, exp_samples: [{labels: '{alertname="AnswersFailing"}', value: 1}]}
      - {expr: *firing, eval_time: 36m, exp_samples: []}

  - name: a few slow answers make a ticket, under the label of Prometheus 3 too
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_http_answer_seconds_count{route="POST /pay/checkout/:id/approve", code="303"}', values: 0+1000x60}
      - {series: 'tallyline_http_answer_seconds_bucket{route="POST /pay/checkout/:id/approve", code="303", le="3.0"}', values: 0+999x9 9990+990x50}
    promql_expr_test:
      - {expr: *firing, eval_time: 30m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="AnswersDegraded"}', value: 1}]}

  - name: a process that has never answered well
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_http_answer_seconds_count{route="POST /v1/payment-intents", code="503"}', values: 0+10x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="AnswersFailing"}', value: 1}]}

  - name: refusals, other routes and a lone error do not count
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_http_answer_seconds_count{route="POST /v1/payment-intents", code="201"}', values: 0+2x60}
      - {series: 'tallyline_http_answer_seconds_bucket{route="POST /v1/payment-intents", code="201", le="3"}', values: 0+2x60}
      - {series: 'tallyline_http_answer_seconds_count{route="POST /v1/payment-intents", code="429"}', values: 0+900x60}
      - {series: 'tallyline_http_answer_seconds_bucket{route="POST /v1/payment-intents", code="429", le="3"}', values: 0x60}
      - {series: 'tallyline_http_answer_seconds_count{route="GET /console/payments", code="503"}', values: 0+900x60}
      - {series: 'tallyline_http_answer_seconds_count{route="POST /v1/payment-intents", code="500"}', values: 0x19 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 23m, exp_samples: []}
      - {expr: *firing, eval_time: 40m, exp_samples: []}

  - name: payments that stay PROCESSING
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_status_seconds_count{kind="payment_intent", status="PROCESSING"}', values: 0+100x60}
      - {series: 'tallyline_status_seconds_bucket{kind="payment_intent", status="PROCESSING", le="5"}', values: 0+92x19 1840+50x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="OutcomesSlow"}', value: 1}]}

  - name: the UNKNOWN share counts once there are enough movements
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_unknown_ratio', values: 0.04x9 0.5x9 0.06x40}
      - {series: 'tallyline_recent_movements', values: 500x9 2x9 500x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="UnknownShareHigh"}', value: 1}]}

  - name: a movement that waits for its bank, not one that waits for its capture
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_status_oldest_seconds{institution="aspen", kind="payout", status="PROCESSING"}', values: 3500x19 3700x40}
      - {series: 'tallyline_status_oldest_seconds{institution="aspen", kind="payment_intent", status="AUTHORIZED"}', values: 86400x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="MovementStuck", institution="aspen"}', value: 1}]}

  - name: a refund that outwaits a maintenance window
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_status_oldest_seconds{institution="aspen", kind="refund", status="PROCESSING"}', values: 0+60x20 0x8 0+60x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 21m, exp_samples: []}
      - {expr: *firing, eval_time: 56m, exp_samples: [{labels: '{alertname="RefundSlow", institution="aspen"}', value: 1}]}

  - name: a long UNKNOWN
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_status_oldest_seconds{institution="aspen", kind="payment_intent", status="UNKNOWN"}', values: 3500x19 3700x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="UnknownTooLong", institution="aspen"}', value: 1}]}

  - name: money past its deadline is not added up over processes
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_unresolved_minor{institution="aspen", currency="KRW"}', values: 12900000x60}
      - {series: 'tallyline_past_deadline_minor{institution="aspen", currency="KRW", cause="review", instance="a"}', values: 0x19 12900000x40}
      - {series: 'tallyline_past_deadline_minor{institution="aspen", currency="KRW", cause="review", instance="b"}', values: 0x19 12900000x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 24m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="MoneyPastDeadline", institution="aspen", currency="KRW", cause="review"}', value: 1}]}
    alert_rule_test:
      - alertname: MoneyPastDeadline
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: page, objective: reconciliation, institution: aspen, currency: KRW, cause: review}
            exp_annotations:
              summary: 12900000 minor units of KRW at aspen are unresolved past their deadline.
              runbook: docs/runbook.md#money-past-its-deadline

  - name: a late statement
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_reconciliation_late_runs{institution="aspen"}', values: 0x19 1x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 24m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="StatementLate", institution="aspen"}', value: 1}]}

  - name: a balance that stays unexplained, of either sign
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_reconciliation_unexplained_minor{institution="aspen", currency="KRW"}', values: 700x9 0x4 -700x45}
    promql_expr_test:
      - {expr: *firing, eval_time: 44m, exp_samples: []}
      - {expr: *firing, eval_time: 45m, exp_samples: [{labels: '{alertname="BalanceUnexplained", institution="aspen", currency="KRW"}', value: 1}]}

  - name: one unit missing from the journal
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_ledger_imbalance_minor{currency="KRW"}', values: 0x4 -1x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="LedgerImbalance", currency="KRW"}', value: 1}]}

  - name: a replay that fails
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_ledger_verification_failed', values: 0x4 1x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 5m, exp_samples: [{labels: '{alertname="LedgerVerificationFailed"}', value: 1}]}

  - name: a breaker that stays open, not one that opens once
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_bank_breaker_open{institution="aspen"}', values: 0x4 1 0x13 1x9 0x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: []}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="BreakerOpen", institution="aspen"}', value: 1}]}
      - {expr: *firing, eval_time: 33m, exp_samples: []}

  - name: unanswered sends are added up over processes
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_bank_call_seconds_count{institution="aspen", call="send", instance="a"}', values: 0+90x60}
      - {series: 'tallyline_bank_call_seconds_count{institution="aspen", call="send", instance="b"}', values: 0+10x60}
      - {series: 'tallyline_bank_errors_total{institution="aspen", call="send", instance="a"}', values: 0+0x19 0+20x40}
      - {series: 'tallyline_bank_errors_total{institution="aspen", call="send", instance="b"}', values: 0+9x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 30m, exp_samples: [{labels: '{alertname="BankErrors", institution="aspen"}', value: 1}]}

  - name: a slow bank
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_bank_call_seconds_count{institution="aspen", call="send"}', values: 0+100x60}
      - {series: 'tallyline_bank_call_seconds_bucket{institution="aspen", call="send", le="2"}', values: 0+96x19 1920+50x40}
      - {series: 'tallyline_bank_call_seconds_bucket{institution="aspen", call="send", le="5"}', values: 0+100x60}
      - {series: 'tallyline_bank_call_seconds_bucket{institution="aspen", call="send", le="+Inf"}', values: 0+100x60}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="BankSlow", institution="aspen"}', value: 1}]}

  - name: reads that fail
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_bank_call_seconds_count{institution="aspen", call="read"}', values: 0+100x60}
      - {series: 'tallyline_bank_errors_total{institution="aspen", call="read"}', values: 0+20x19 400+90x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="BankReadsFailing", institution="aspen"}', value: 1}]}

  - name: our webhooks arrive late
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_webhook_lag_seconds_count', values: 0+100x60}
      - {series: 'tallyline_webhook_lag_seconds_bucket{le="60"}', values: 0+92x19 1840+50x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="WebhooksSlow"}', value: 1}]}

  - name: an endpoint is down, and later has a dead letter
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_webhook_pending_oldest_seconds', values: 3500x9 3700x9 0x20}
      - {series: 'tallyline_webhook_dead_letters', values: 0x29 1x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="WebhooksUndelivered"}', value: 1}]}
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="WebhooksUndelivered"}', value: 1}]}

  - name: a bank's webhooks take effect late
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_bank_webhook_lag_seconds_count{institution="aspen"}', values: 0+100x60}
      - {series: 'tallyline_bank_webhook_lag_seconds_bucket{institution="aspen", le="60"}', values: 0+92x19 1840+50x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: []}
      - {expr: *firing, eval_time: 35m, exp_samples: [{labels: '{alertname="BankWebhooksSlow", institution="aspen"}', value: 1}]}

  - name: a bank's webhooks are all refused, not only a stranger's
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_bank_webhooks_total{institution="aspen", result="refused"}', values: 0+10x60}
      - {series: 'tallyline_bank_webhooks_total{institution="aspen", result="stored"}', values: 0+3x19 60+0x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 25m, exp_samples: []}
      - {expr: *firing, eval_time: 42m, exp_samples: [{labels: '{alertname="BankWebhooksRefused", institution="aspen"}', value: 1}]}

  - name: a backlog near the lowest limit
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_backlog_movements{institution="aspen", instance="a"}', values: 7900x4 8100x4}
      - {series: 'tallyline_backlog_movements{institution="aspen", instance="b"}', values: 7900x4 8100x4}
      - {series: 'tallyline_backlog_limit{instance="a"}', values: 10000x9}
      - {series: 'tallyline_backlog_limit{instance="b"}', values: 50000x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="BacklogNearLimit", institution="aspen"}', value: 1}]}

  - name: each queue has its own patience
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_queue_oldest_seconds{queue="movements"}', values: 110x4 130x4}
      - {series: 'tallyline_queue_oldest_seconds{queue="interbank"}', values: 890x4 910x4}
      - {series: 'tallyline_queue_oldest_seconds{queue="reconciliation"}', values: 1790x4 1810x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: []}
      - expr: *firing
        eval_time: 7m
        exp_samples:
          - {labels: '{alertname="QueueStalled", queue="movements"}', value: 1}
          - {labels: '{alertname="QueueStalled", queue="interbank"}', value: 1}
          - {labels: '{alertname="QueueStalled", queue="reconciliation"}', value: 1}

  - name: one process of several is down, not only restarted
    interval: 1m
    input_series:
      - *running
      - {series: 'up{job="tallyline", instance="b"}', values: 1 0 1x2 0x4}
      - {series: 'up{job="other", instance="c"}', values: 0x9}
    promql_expr_test:
      - {expr: *firing, eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 7m, exp_samples: [{labels: '{alertname="ProcessDown", job="tallyline", instance="b"}', value: 1}]}

  - name: the last worker goes, and then the last API
    interval: 1m
    input_series:
      - {series: 'tallyline_process_info{role="worker"}', values: 1x4 stale}
      - {series: 'tallyline_process_info{role="api"}', values: 1x9 stale}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="NoWorker"}', value: 1}]}
      - expr: *firing
        eval_time: 11m
        exp_samples:
          - {labels: '{alertname="NoAPI"}', value: 1}
          - {labels: '{alertname="NoWorker"}', value: 1}

  - name: PostgreSQL is down for longer than a failover, which is one alert
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_database_up{instance="a"}', values: 1 0 1x2 0x14}
      - {series: 'tallyline_shared_metrics_up{instance="a", part="ledger"}', values: 1 0 1x2 0x14}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="DatabaseDown", instance="a"}', value: 1}]}

  - name: Temporal is down
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_temporal_up{instance="a"}', values: 1 0 1x2 0x4}
    promql_expr_test:
      - {expr: *firing, eval_time: 2m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="TemporalDown", instance="a"}', value: 1}]}

  - name: no process can read some metrics
    interval: 1m
    input_series:
      - *running
      - {series: 'tallyline_database_up{instance="a"}', values: 1x20}
      - {series: 'tallyline_shared_metrics_up{instance="a", part="queues"}', values: 0x20}
      - {series: 'tallyline_shared_metrics_up{instance="b", part="queues"}', values: 1x9 0x10}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m, exp_samples: []}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="MetricsMissing", part="queues"}', value: 1}]}

  - name: a failover is quiet, and two lost centres are not
    interval: 1m
    input_series:
      - *running
      - {series: tallyline_quorum_lost, values: 0x4 1 0x13 1x40}
      - {series: tallyline_centers_astray, values: 0x4 1x2 0x11 2x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 7m, exp_samples: []}
      - {expr: *firing, eval_time: 21m, exp_samples: [{labels: '{alertname="QuorumLost"}', value: 1}]}
      - {expr: *firing, eval_time: 25m, exp_samples: [{labels: '{alertname="QuorumLost"}', value: 1}, {labels: '{alertname="CenterAstray"}', value: 1}]}

  - name: a restore
    interval: 1m
    input_series:
      - *running
      - {series: tallyline_restore_pauses, values: 0x19 5x40}
    promql_expr_test:
      - {expr: *firing, eval_time: 19m, exp_samples: []}
      - {expr: *firing, eval_time: 21m, exp_samples: [{labels: '{alertname="PausedAfterRestore"}', value: 1}]}

# Counters and histograms are each process's own, so they are summed. Gauges from the database are the same
# in every process, so they go through max. Prometheus 3 writes the bound "3" as "3.0", and both are matched.
groups:
  - name: tallyline-consent
    rules:
      - alert: ConsentWarningsLate
        expr: max(tallyline_queue_oldest_seconds{queue="consent_warnings"}) > 300
        for: 10m
        labels: {severity: ticket, objective: consent}
        annotations:
          summary: The warning that a consent expires has been due for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#payers-are-not-warned
      - alert: ConsentWarningsUndelivered
        expr: max(tallyline_consent_warnings_undelivered_oldest_seconds) > 3600
        labels: {severity: ticket, objective: consent}
        annotations:
          summary: A platform has not taken the warning that a consent expires, for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#payers-are-not-warned

  # The objective: 99.9% of the requests that move money get their status within 3 seconds. Refusals do not count.
  - name: tallyline-answers
    rules:
      - record: tallyline:answers:rate5m
        expr: |
          sum(rate(tallyline_http_answer_seconds_count{code!~"4..",
            route=~"POST /(v1/(payment-intents|refunds|transfers|payouts)(/:id/(capture|cancel))?|pay/checkout/:id/approve)"}[5m]))
      - record: tallyline:bad_answers:rate5m
        expr: |
          tallyline:answers:rate5m - (sum(rate(tallyline_http_answer_seconds_bucket{code=~"[23]..", le=~"3|3.0",
            route=~"POST /(v1/(payment-intents|refunds|transfers|payouts)(/:id/(capture|cancel))?|pay/checkout/:id/approve)"}[5m])) or vector(0))
      # An hour at this rate spends 2% of a month's allowance. The short window ends the alert soon after its cause.
      - alert: AnswersFailing
        expr: |
          tallyline:bad_answers:rate5m / tallyline:answers:rate5m > 0.0144
          and sum_over_time(tallyline:bad_answers:rate5m[1h]) / sum_over_time(tallyline:answers:rate5m[1h]) > 0.0144
          and tallyline:bad_answers:rate5m * 300 >= 5
        for: 2m
        labels: {severity: page, objective: answers}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests that move money fail or take over 3 seconds."
          runbook: docs/runbook.md#slow-or-failing-answers
      # Six hours at this rate spend 5%.
      - alert: AnswersDegraded
        expr: |
          sum_over_time(tallyline:bad_answers:rate5m[30m]) / sum_over_time(tallyline:answers:rate5m[30m]) > 0.006
          and sum_over_time(tallyline:bad_answers:rate5m[6h]) / sum_over_time(tallyline:answers:rate5m[6h]) > 0.006
          and avg_over_time(tallyline:bad_answers:rate5m[30m]) * 1800 >= 5
        for: 15m
        labels: {severity: ticket, objective: answers}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the requests that move money failed or took over 3 seconds in the last half hour."
          runbook: docs/runbook.md#slow-or-failing-answers
      # A prompt "PROCESSING" or "UNKNOWN" is an answer, but tells the payer little. The next four watch what follows it.
      - alert: OutcomesSlow
        expr: |
          1 - sum(rate(tallyline_status_seconds_bucket{kind=~"payment_intent|transfer", status="PROCESSING", le=~"5|5.0"}[10m]))
            / sum(rate(tallyline_status_seconds_count{kind=~"payment_intent|transfer", status="PROCESSING"}[10m])) > 0.1
          and sum(increase(tallyline_status_seconds_count{kind=~"payment_intent|transfer", status="PROCESSING"}[10m])) >= 20
        for: 10m
        labels: {severity: ticket, objective: answers}
        annotations:
          summary: "{{ $value | humanizePercentage }} of payments and transfers stay PROCESSING for over 5 seconds."
          runbook: docs/runbook.md#slow-or-failing-answers
      - alert: UnknownShareHigh
        expr: max(tallyline_unknown_ratio) > 0.05 and max(tallyline_recent_movements) >= 40
        for: 5m
        labels: {severity: page, objective: answers}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the last 15 minutes' movements are UNKNOWN."
          runbook: docs/runbook.md#a-long-unknown
      - alert: MovementStuck
        expr: max by (institution) (tallyline_status_oldest_seconds{kind!~"refund|repayment", status=~"PROCESSING|CAPTURED"}) > 3600
        labels: {severity: ticket, objective: answers}
        annotations:
          summary: A movement has waited for {{ $labels.institution }} for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#an-unfulfilled-order
      - alert: RefundSlow
        expr: max by (institution) (tallyline_status_oldest_seconds{kind=~"refund|repayment"}) > 900
        for: 10m
        labels: {severity: ticket, objective: answers}
        annotations:
          summary: A refund or repayment has waited for {{ $labels.institution }} for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#a-slow-refund

  - name: tallyline-reconciliation
    rules:
      - alert: UnknownTooLong
        expr: max by (institution) (tallyline_status_oldest_seconds{status="UNKNOWN"}) > 3600
        labels: {severity: ticket, objective: reconciliation}
        annotations:
          summary: A movement at {{ $labels.institution }} has been UNKNOWN for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#a-long-unknown
      - alert: MoneyPastDeadline
        expr: max by (institution, currency, cause) (tallyline_past_deadline_minor) > 0
        for: 5m
        labels: {severity: page, objective: reconciliation}
        annotations:
          summary: '{{ $value | printf "%.0f" }} minor units of {{ $labels.currency }} at {{ $labels.institution }} are unresolved past their deadline.'
          runbook: docs/runbook.md#money-past-its-deadline
      - alert: StatementLate
        expr: max by (institution) (tallyline_reconciliation_late_runs) > 0
        for: 5m
        labels: {severity: ticket, objective: reconciliation}
        annotations:
          summary: "{{ $value }} of {{ $labels.institution }}'s days have no whole statement at their deadline."
          runbook: docs/runbook.md#money-past-its-deadline
      - alert: BalanceUnexplained
        expr: max by (institution, currency) (abs(tallyline_reconciliation_unexplained_minor)) > 0
        for: 30m # Days that are caught up on can come in any order.
        labels: {severity: ticket, objective: reconciliation}
        annotations:
          summary: '{{ $labels.institution }} and the ledger differ by {{ $value | printf "%.0f" }} minor units of {{ $labels.currency }} that nothing explains.'
          runbook: docs/runbook.md#money-past-its-deadline
      - alert: LedgerImbalance
        expr: max by (currency) (abs(tallyline_ledger_imbalance_minor)) > 0
        labels: {severity: page}
        annotations:
          summary: 'The journal is off by {{ $value | printf "%.0f" }} minor units of {{ $labels.currency }}.'
          runbook: docs/runbook.md#a-fault-in-the-ledger
      - alert: LedgerVerificationFailed
        expr: max(tallyline_ledger_verification_failed) == 1
        labels: {severity: page}
        annotations:
          summary: The latest replay of the ledger found a fault.
          runbook: docs/runbook.md#a-fault-in-the-ledger

  - name: tallyline-banks
    rules:
      # An average, because the breaker of a bank that is half well opens and closes every few seconds.
      - alert: BreakerOpen
        expr: max by (institution) (avg_over_time(tallyline_bank_breaker_open[3m])) > 0.5
        for: 2m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.institution }} is not answering, and sends to it wait."
          runbook: docs/runbook.md#a-bank-outage
      - alert: BankErrors
        expr: |
          sum by (institution) (rate(tallyline_bank_errors_total{call="send"}[5m]))
            / sum by (institution) (rate(tallyline_bank_call_seconds_count{call="send"}[5m])) > 0.1
          and sum by (institution) (increase(tallyline_bank_errors_total{call="send"}[5m])) >= 5
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the sends to {{ $labels.institution }} get no answer."
          runbook: docs/runbook.md#a-bank-outage
      - alert: BankSlow
        expr: |
          histogram_quantile(0.95, sum by (institution, le) (rate(tallyline_bank_call_seconds_bucket{call="send"}[10m]))) > 2
          and sum by (institution) (increase(tallyline_bank_call_seconds_count{call="send"}[10m])) >= 20
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: One send in twenty to {{ $labels.institution }} takes over {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#a-bank-outage
      - alert: BankReadsFailing
        expr: |
          sum by (institution) (rate(tallyline_bank_errors_total{call="read"}[10m]))
            / sum by (institution) (rate(tallyline_bank_call_seconds_count{call="read"}[10m])) > 0.25
          and sum by (institution) (increase(tallyline_bank_errors_total{call="read"}[10m])) >= 5
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the reads at {{ $labels.institution }} fail, so balances go stale."
          runbook: docs/runbook.md#a-stale-balance

  - name: tallyline-webhooks
    rules:
      - alert: WebhooksSlow
        expr: |
          1 - sum(rate(tallyline_webhook_lag_seconds_bucket{le=~"60|60.0"}[10m])) / sum(rate(tallyline_webhook_lag_seconds_count[10m])) > 0.1
          and sum(increase(tallyline_webhook_lag_seconds_count[10m])) >= 20
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of our webhooks arrive over a minute late."
          runbook: docs/runbook.md#late-webhooks
      - alert: WebhooksUndelivered
        expr: max(tallyline_webhook_pending_oldest_seconds) > 3600 or max(tallyline_webhook_dead_letters) > 0
        for: 5m
        labels: {severity: ticket}
        annotations:
          summary: An endpoint has not taken an event for over an hour, or has dead letters.
          runbook: docs/runbook.md#late-webhooks
      - alert: BankWebhooksSlow
        expr: |
          1 - sum by (institution) (rate(tallyline_bank_webhook_lag_seconds_bucket{le=~"60|60.0"}[10m]))
            / sum by (institution) (rate(tallyline_bank_webhook_lag_seconds_count[10m])) > 0.1
          and sum by (institution) (increase(tallyline_bank_webhook_lag_seconds_count[10m])) >= 20
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.institution }}'s webhooks take effect over a minute late."
          runbook: docs/runbook.md#late-webhooks
      # Anyone can send a webhook that is refused. It matters when none gets through.
      - alert: BankWebhooksRefused
        expr: |
          sum by (institution) (increase(tallyline_bank_webhooks_total{result="refused"}[10m])) >= 5
          unless sum by (institution) (increase(tallyline_bank_webhooks_total{result="stored"}[10m])) > 0
        for: 10m
        labels: {severity: ticket}
        annotations:
          summary: Every webhook for {{ $labels.institution }} is refused.
          runbook: docs/runbook.md#late-webhooks

  - name: tallyline-system
    rules:
      - alert: BacklogNearLimit
        expr: max by (institution) (tallyline_backlog_movements) / scalar(min(tallyline_backlog_limit)) > 0.8
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The backlog at {{ $labels.institution }} is at {{ $value | humanizePercentage }} of the limit at which requests are refused.
          runbook: docs/runbook.md#a-backlog
      - alert: QueueStalled
        expr: |
          max by (queue) (tallyline_queue_oldest_seconds{queue=~"movements|bank_webhooks|digest"}) > 120
          or max by (queue) (tallyline_queue_oldest_seconds{queue=~"interbank|payouts"}) > 900
          or max by (queue) (tallyline_queue_oldest_seconds{queue="reconciliation"}) > 1800
        for: 2m
        labels: {severity: page}
        annotations:
          summary: Work in the queue {{ $labels.queue }} has been due for {{ $value | humanizeDuration }}.
          runbook: docs/runbook.md#a-backlog
      - alert: ProcessDown
        expr: up{job="tallyline"} == 0
        for: 2m
        labels: {severity: ticket}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
          runbook: docs/runbook.md#a-process-postgresql-or-temporal-is-down
      - alert: NoAPI
        expr: absent(tallyline_process_info{role=~"all|api"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No process takes requests.
          runbook: docs/runbook.md#a-process-postgresql-or-temporal-is-down
      - alert: NoWorker
        expr: absent(tallyline_process_info{role=~"all|worker"})
        for: 1m
        labels: {severity: page}
        annotations:
          summary: No process runs workflows or sends webhooks.
          runbook: docs/runbook.md#a-process-postgresql-or-temporal-is-down
      - alert: DatabaseDown
        expr: tallyline_database_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot reach PostgreSQL."
          runbook: docs/runbook.md#a-process-postgresql-or-temporal-is-down
      - alert: QuorumLost
        expr: tallyline_quorum_lost == 1
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} has no quorum, and refuses requests."
          runbook: docs/runbook.md#a-centre-is-lost-or-the-database-was-restored
      - alert: CenterAstray
        expr: max(tallyline_centers_astray) > 0
        for: 5m
        labels: {severity: page}
        annotations:
          summary: A centre does not follow the writer. Losing another stops payments.
          runbook: docs/runbook.md#a-centre-is-lost-or-the-database-was-restored
      - alert: PausedAfterRestore
        expr: max(tallyline_restore_pauses) > 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: The database was restored, and sending waits for an operator.
          runbook: docs/runbook.md#a-centre-is-lost-or-the-database-was-restored
      - alert: TemporalDown
        expr: tallyline_temporal_up == 0
        for: 1m
        labels: {severity: page}
        annotations:
          summary: "{{ $labels.instance }} cannot reach Temporal."
          runbook: docs/runbook.md#a-process-postgresql-or-temporal-is-down
      - alert: MetricsMissing
        expr: max by (part) (tallyline_shared_metrics_up) == 0 and on () max(tallyline_database_up) == 1
        for: 5m
        labels: {severity: page}
        annotations:
          summary: No process can read the metrics of {{ $labels.part }}, so their alerts cannot fire.
          runbook: docs/runbook.md#a-process-postgresql-or-temporal-is-down

# The same file in every centre. Names, addresses and passwords come from PATRONI_* variables: see docs/centers.md.
scope: tallyline

bootstrap:
  # Read once, when the cluster is made. Change these later with `patronictl edit-config`.
  dcs:
    # A commit waits for one standby, and only that standby may take over.
    synchronous_mode: true
    synchronous_node_count: 1
    # With no standby left, commits wait. Otherwise Patroni would let the writer go on alone.
    synchronous_mode_strict: true
    # That standby has all that was acknowledged, however much else it lacks, so lag must not rule it out.
    maximum_lag_on_failover: 1099511627776
    check_timeline: true
    # A dead writer is replaced after ttl seconds. Keep loop_wait + 2 * retry_timeout within it.
    ttl: 12
    loop_wait: 2
    retry_timeout: 5
    # Fail over when the writer's PostgreSQL crashes, without waiting for its recovery.
    primary_start_timeout: 0
    postgresql:
      # An old writer drops what it alone had, and follows the new one.
      use_pg_rewind: true
      use_slots: true
      parameters:
        max_connections: 400
        # Both ends give up on a silent partner, so that the other standby can take its place.
        wal_sender_timeout: 5s
        wal_receiver_timeout: 5s
        wal_retrieve_retry_interval: 1s
        # pg_rewind needs the log back to the last checkpoint before the histories parted.
        wal_keep_size: 2GB
        # A centre that stays away must not fill the writer's disk.
        max_slot_wal_keep_size: 32GB
        # Keeps `tallyline verify` on a standby from being cancelled by the writer's vacuum.
        hot_standby_feedback: "on"
        timezone: UTC
  initdb:
    - encoding: UTF8
    - locale: C
    - data-checksums

postgresql:
  parameters:
    unix_socket_directories: ""
  pg_hba:
    - host all all all scram-sha-256
    - host replication replicator all scram-sha-256
  authentication:
    superuser: {username: postgres}
    replication: {username: replicator}

# A writer that outlives its lease has no standby to confirm it, so safety does not rest on resetting its host.
watchdog:
  mode: "off"

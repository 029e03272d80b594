# Example Prometheus rules. Every replica reports the same ledger, hence `max`, and counts only its own work, hence `sum`.
groups:
  - name: slipway
    rules:
      - alert: SlipwayNodeNeedsAnOperator
        expr: max by (fleet, cluster, state) (slipway_nodes_in_budget{state=~"quarantined|failed"}) > 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.cluster }} has {{ $value }} {{ $labels.state }} nodes, which stay out of service."
          description: See slipway status. Mend the node, then run slipway retry or slipway release.

      - alert: SlipwayNodeFailed
        expr: sum by (fleet, cluster) (increase(slipway_nodes_total{outcome="failed"}[30m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A node of {{ $labels.cluster }} has failed, and its run has halted.
          description: slipway history says why. slipway retry goes on from there.

      - alert: SlipwayNodesSkipped
        expr: sum by (fleet, cluster) (increase(slipway_nodes_total{outcome="skipped"}[6h])) > 0
        labels: { severity: info }
        annotations:
          summary: Nodes of {{ $labels.cluster }} were skipped, and may be unpatched.
          description: slipway plan says what blocks them.

      - alert: SlipwayBlockedForLong
        expr: max by (fleet, cluster, activity) (slipway_longest_wait_seconds{activity=~"takePlace|wait-for-drain|evict|verify|restore"}) > 1800
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.activity }} has waited for over 30 minutes in {{ $labels.cluster }}."
          description: slipway status says for what, and what you can do.

      - alert: SlipwayCannotReadCluster
        expr: max by (fleet, cluster) (slipway_ledger_readable) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: No worker can read the ledger of {{ $labels.cluster }}.
          description: Run slipway doctor with the worker's credentials.

      - alert: SlipwayHasNoWorker
        expr: absent(slipway_ledger_readable)
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: No Slipway worker is running, so nodes under maintenance stay as they are.
          description: Start a worker and its runs go on. Without Temporal, slipway recover puts the nodes back.

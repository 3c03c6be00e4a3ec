# A Prometheus rule file. It expects the replicas to be scraped as job "yurt-manager".
# Every replica reports the fleet's gauges, hence `max`.
groups:
  - name: yurt-manager
    rules:
      - alert: YurtManagerNoLeader
        expr: absent(leader_election_master_status{job="yurt-manager"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No replica leads, so no controller runs. Check the pods and the Lease.

      - alert: YurtManagerReconcilesFailing
        expr: sum by (controller) (rate(controller_runtime_reconcile_errors_total{job="yurt-manager"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.controller }} keeps failing. The leader's log names the object."

      - alert: YurtManagerControllerWaiting
        expr: max by (controller, reason, resource) (yurt_manager_controller_waiting{job="yurt-manager"})
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.controller }} cannot read {{ $labels.resource }}: {{ $labels.reason }}."

      - alert: YurtManagerWebhookErrors
        expr: >-
          sum by (webhook) (rate(controller_runtime_webhook_requests_total{job="yurt-manager", code!="200"}[5m])) > 0
          or sum by (webhook) (rate(yurt_manager_webhook_undecided_total{job="yurt-manager"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.webhook }} keeps failing to answer. The log of any replica says why."

      - alert: YurtManagerCertificateExpiring
        expr: >-
          min by (certificate) (yurt_manager_webhook_certificate_expiry_timestamp_seconds{job="yurt-manager"})
          - time() < 30 * 86400
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The webhooks' {{ $labels.certificate }} certificate expires within 30 days, so its renewal is failing.

      - alert: YurtPoolHasNoReadyNode
        expr: >-
          max by (pool) (yurt_manager_pool_nodes{job="yurt-manager", ready="true"}) == 0
          and max by (pool) (yurt_manager_pool_nodes{job="yurt-manager", ready="false"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No node of pool {{ $labels.pool }} is Ready. The site is offline or down.

      - alert: YurtGatewayHasNoActiveEndpoint
        expr: max by (gateway, type) (yurt_manager_gateway_active_endpoints{job="yurt-manager"}) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Gateway {{ $labels.gateway }} has no active {{ $labels.type }} endpoint.

      - alert: YurtGatewaysFlapping
        expr: sum(increase(yurt_manager_events_total{job="yurt-manager", reason="ActiveEndpointLost"}[30m])) > 10
        labels: {severity: warning}
        annotations:
          summary: Gateways lost an active endpoint over 10 times in 30 minutes. Their Events say which.

      - alert: YurtRavenHostsFileNearlyFull
        expr: max(yurt_manager_gateway_dns_bytes{job="yurt-manager"}) > 0.8 * 1048576
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Raven's hosts ConfigMap is over 80% of the size that Kubernetes allows.

      - alert: YurtRolloutStopped
        expr: >-
          max by (namespace, kind, workload, state)
          (yurt_manager_rollout_state{job="yurt-manager", state=~"Halted|RolledBack|Blocked",
          reason!~"Aborted|Undone|PullFailed"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The rollout of {{ $labels.kind }} {{ $labels.workload }} is {{ $labels.state }}. Its RolloutPolicy says why.

      - alert: YurtRolloutAwaitingApproval
        expr: >-
          max by (namespace, kind, workload, wave)
          (yurt_manager_rollout_state{job="yurt-manager", reason="AwaitingApproval"})
        for: 5m
        labels: {severity: info}
        annotations:
          summary: Wave {{ $labels.wave }} of {{ $labels.kind }} {{ $labels.workload }} is waiting for an approval.

      - alert: YurtRolloutPullFailed
        expr: >-
          max by (namespace, kind, workload)
          (yurt_manager_rollout_state{job="yurt-manager", reason="PullFailed"})
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A site cannot pull the new images of {{ $labels.kind }} {{ $labels.workload }}, and the rollout waits for it.

      - alert: YurtRolloutCheckHasNoData
        expr: >-
          max by (namespace, kind, workload)
          (yurt_manager_rollout_state{job="yurt-manager", reason="NoData"})
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A check has no data for {{ $labels.kind }} {{ $labels.workload }}, and the rollout waits for it.

      # A site that cannot pull counts as waiting.
      - alert: YurtRolloutLeftSitesOut
        expr: >-
          max by (namespace, kind, workload) (
            yurt_manager_rollout_pools{job="yurt-manager", state="failed"} > 0
            unless on (namespace, kind, workload) yurt_manager_rollout_state{job="yurt-manager", state=~"Halted|RolledBack"}
            or
            yurt_manager_rollout_pools{job="yurt-manager", state="waiting"} > 0
            and on (namespace, kind, workload) yurt_manager_rollout_state{job="yurt-manager", state="Complete"}
          )
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The rollout of {{ $labels.kind }} {{ $labels.workload }} has gone on without a site that failed or cannot pull.

      # Whoever aborts or undoes knows of it, so these two fire only if the job is left half done.
      - alert: YurtRolloutNotBack
        expr: >-
          max by (namespace, kind, workload)
          (yurt_manager_rollout_state{job="yurt-manager", state="Halted", reason=~"Aborted|Undone"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The rollout of {{ $labels.kind }} {{ $labels.workload }} was aborted or undone, and some sites have not gone back.

      - alert: YurtRolloutSpecNotReverted
        expr: >-
          max by (namespace, kind, workload)
          (yurt_manager_rollout_state{job="yurt-manager", state="RolledBack", reason=~"Aborted|Undone"})
        for: 1d
        labels: {severity: info}
        annotations:
          summary: The rollout of {{ $labels.kind }} {{ $labels.workload }} was aborted or undone a day ago, and its spec still asks for that revision.

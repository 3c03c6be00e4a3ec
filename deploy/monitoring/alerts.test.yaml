# promtool test rules deploy/monitoring/alerts.test.yaml
rule_files: [../chart/files/alerts.yaml]

tests:
  - name: a handover is quiet, two standbys are not, and another job's leader does not count
    interval: 1m
    input_series:
      - {series: 'leader_election_master_status{job="yurt-manager", instance="a"}', values: 1x5 0x25}
      - {series: 'leader_election_master_status{job="yurt-manager", instance="b"}', values: 0x6 1x8 0x15}
      - {series: 'leader_election_master_status{job="kube-scheduler"}', values: 1x30}
    alert_rule_test:
      - {alertname: YurtManagerNoLeader, eval_time: 6m}
      - {alertname: YurtManagerNoLeader, eval_time: 15m}
      - alertname: YurtManagerNoLeader
        eval_time: 20m
        exp_alerts: &no-leader
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No replica leads, so no controller runs. Check the pods and the Lease.

  - name: no replica at all
    interval: 1m
    alert_rule_test:
      - {alertname: YurtManagerNoLeader, eval_time: 5m, exp_alerts: *no-leader}

  - name: an object that fails every few minutes fires, and a burst does not
    interval: 1m
    input_series:
      - series: 'controller_runtime_reconcile_errors_total{job="yurt-manager", controller="stuck"}'
        values: 0x4 1x4 2x4 3x4 4x4 5x4
      - series: 'controller_runtime_reconcile_errors_total{job="yurt-manager", controller="burst"}'
        values: 0x4 50x25
    alert_rule_test:
      - {alertname: YurtManagerReconcilesFailing, eval_time: 14m}
      - alertname: YurtManagerReconcilesFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, controller: stuck}
            exp_annotations:
              summary: stuck keeps failing. The leader's log names the object.

  - name: a controller that waits on both replicas fires once
    interval: 1m
    input_series:
      - series: 'yurt_manager_controller_waiting{job="yurt-manager", instance="a", controller="c", reason="Forbidden", resource="nodes"}'
        values: 1x20
      - series: 'yurt_manager_controller_waiting{job="yurt-manager", instance="b", controller="c", reason="Forbidden", resource="nodes"}'
        values: 1x20
    alert_rule_test:
      - {alertname: YurtManagerControllerWaiting, eval_time: 5m}
      - alertname: YurtManagerControllerWaiting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, controller: c, reason: Forbidden, resource: nodes}
            exp_annotations:
              summary: "c cannot read nodes: Forbidden."

  - name: failed and undecided calls fire, and answered ones do not
    interval: 1m
    input_series:
      - {series: 'controller_runtime_webhook_requests_total{job="yurt-manager", webhook="/ok", code="200"}', values: 0+9x20}
      - {series: 'controller_runtime_webhook_requests_total{job="yurt-manager", webhook="/a", code="500"}', values: 0+1x20}
      - {series: 'yurt_manager_webhook_undecided_total{job="yurt-manager", webhook="/a"}', values: 0x20}
      - {series: 'controller_runtime_webhook_requests_total{job="yurt-manager", webhook="/b", code="500"}', values: 0x20}
      - {series: 'yurt_manager_webhook_undecided_total{job="yurt-manager", webhook="/b"}', values: 0+1x20}
    alert_rule_test:
      - alertname: YurtManagerWebhookErrors
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, webhook: /a}
            exp_annotations:
              summary: /a keeps failing to answer. The log of any replica says why.
          - exp_labels: {severity: warning, webhook: /b}
            exp_annotations:
              summary: /b keeps failing to answer. The log of any replica says why.

  - name: 29 days left fire, and 31 do not
    interval: 1m
    input_series:
      - series: 'yurt_manager_webhook_certificate_expiry_timestamp_seconds{job="yurt-manager", certificate="serving"}'
        values: 2505600x20
      - series: 'yurt_manager_webhook_certificate_expiry_timestamp_seconds{job="yurt-manager", certificate="ca"}'
        values: 2678400x20
    alert_rule_test:
      - alertname: YurtManagerCertificateExpiring
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: critical, certificate: serving}
            exp_annotations:
              summary: The webhooks' serving certificate expires within 30 days, so its renewal is failing.

  - name: a dark pool fires, and an empty or partly Ready one does not
    interval: 1m
    input_series:
      - {series: 'yurt_manager_pool_nodes{job="yurt-manager", pool="dark", ready="true"}', values: 0x20}
      - {series: 'yurt_manager_pool_nodes{job="yurt-manager", pool="dark", ready="false"}', values: 3x20}
      - {series: 'yurt_manager_pool_nodes{job="yurt-manager", pool="empty", ready="true"}', values: 0x20}
      - {series: 'yurt_manager_pool_nodes{job="yurt-manager", pool="empty", ready="false"}', values: 0x20}
      - {series: 'yurt_manager_pool_nodes{job="yurt-manager", pool="partly", ready="true"}', values: 1x20}
      - {series: 'yurt_manager_pool_nodes{job="yurt-manager", pool="partly", ready="false"}', values: 2x20}
    alert_rule_test:
      - alertname: YurtPoolHasNoReadyNode
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, pool: dark}
            exp_annotations:
              summary: No node of pool dark is Ready. The site is offline or down.

  - name: a gateway fires only for the type that lacks an endpoint
    interval: 1m
    input_series:
      - {series: 'yurt_manager_gateway_active_endpoints{job="yurt-manager", gateway="g", type="tunnel"}', values: 0x20}
      - {series: 'yurt_manager_gateway_active_endpoints{job="yurt-manager", gateway="g", type="proxy"}', values: 1x20}
    alert_rule_test:
      - alertname: YurtGatewayHasNoActiveEndpoint
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: warning, gateway: g, type: tunnel}
            exp_annotations:
              summary: Gateway g has no active tunnel endpoint.

  - name: a few failovers are quiet, and one a minute is not
    interval: 1m
    input_series:
      - {series: 'yurt_manager_events_total{job="yurt-manager", reason="ActiveEndpointLost"}', values: 1x10 4x20 5+1x20}
      - {series: 'yurt_manager_events_total{job="yurt-manager", reason="Other"}', values: 0+5x52}
    alert_rule_test:
      - {alertname: YurtGatewaysFlapping, eval_time: 30m}
      - alertname: YurtGatewaysFlapping
        eval_time: 50m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Gateways lost an active endpoint over 10 times in 30 minutes. Their Events say which.

  - name: the hosts file fires above 80%
    interval: 1m
    input_series:
      - {series: 'yurt_manager_gateway_dns_bytes{job="yurt-manager"}', values: 830000x20 850000x20}
    alert_rule_test:
      - {alertname: YurtRavenHostsFileNearlyFull, eval_time: 20m}
      - alertname: YurtRavenHostsFileNearlyFull
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Raven's hosts ConfigMap is over 80% of the size that Kubernetes allows.

  - name: a halted rollout fires, and one that waits does not
    interval: 1m
    input_series:
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="a", state="Halted"}'
        values: 1x20
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="b", state="Waiting"}'
        values: 1x20
    alert_rule_test:
      - alertname: YurtRolloutStopped
        eval_time: 10m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", kind: YurtAppSet, workload: a, state: Halted}
            exp_annotations:
              summary: The rollout of YurtAppSet a is Halted. Its RolloutPolicy says why.

  - name: a pending approval fires once for all replicas, until it is given
    interval: 1m
    input_series:
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="a", state="Waiting", reason="AwaitingApproval", wave="eu", instance="1"}'
        values: 1x10 stale
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="a", state="Waiting", reason="AwaitingApproval", wave="eu", instance="2"}'
        values: 1x10 stale
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="b", state="Waiting", reason="Paused"}'
        values: 1x60
    alert_rule_test:
      - alertname: YurtRolloutAwaitingApproval
        eval_time: 4m
        exp_alerts: []
      - alertname: YurtRolloutAwaitingApproval
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: info, namespace: "n", kind: YurtAppSet, workload: a, wave: eu}
            exp_annotations:
              summary: Wave eu of YurtAppSet a is waiting for an approval.
      - alertname: YurtRolloutAwaitingApproval
        eval_time: 12m
        exp_alerts: []

  - name: a failed pull and a lasting lack of data each fire their own alert and no other
    interval: 1m
    input_series:
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="a", state="Blocked", reason="PullFailed"}'
        values: 1x60
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="b", state="Waiting", reason="NoData"}'
        values: 1x60
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="c", state="Waiting", reason="NoData"}'
        values: 1x10 stale
    alert_rule_test:
      - alertname: YurtRolloutPullFailed
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", kind: YurtAppSet, workload: a}
            exp_annotations:
              summary: A site cannot pull the new images of YurtAppSet a, and the rollout waits for it.
      - alertname: YurtRolloutCheckHasNoData
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", kind: YurtAppSet, workload: b}
            exp_annotations:
              summary: A check has no data for YurtAppSet b, and the rollout waits for it.
      - alertname: YurtRolloutStopped
        eval_time: 20m
        exp_alerts: []

  - name: a site that is left out fires, and one that stops the rollout, waits its turn or is pinned does not
    interval: 1m
    input_series:
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="a", state="Progressing", reason="Soaking"}'
        values: 1x60
      - series: 'yurt_manager_rollout_pools{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="a", state="failed"}'
        values: 1x60
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="b", state="Complete", reason="Complete"}'
        values: 1x60
      - series: 'yurt_manager_rollout_pools{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="b", state="waiting"}'
        values: 1x60
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="c", state="Halted", reason="Failed"}'
        values: 1x60
      - series: 'yurt_manager_rollout_pools{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="c", state="failed"}'
        values: 1x60
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="d", state="Progressing", reason="Soaking"}'
        values: 1x60
      - series: 'yurt_manager_rollout_pools{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="d", state="waiting"}'
        values: 9x60
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="e", state="Complete", reason="Complete"}'
        values: 1x60
      - series: 'yurt_manager_rollout_pools{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="e", state="pinned"}'
        values: 1x60
      - series: 'yurt_manager_rollout_pools{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="e", state="failed"}'
        values: 0x60
      - series: 'yurt_manager_rollout_pools{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="e", state="waiting"}'
        values: 0x60
    alert_rule_test:
      - alertname: YurtRolloutLeftSitesOut
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", kind: YurtAppSet, workload: a}
            exp_annotations:
              summary: The rollout of YurtAppSet a has gone on without a site that failed or cannot pull.
          - exp_labels: {severity: warning, namespace: "n", kind: YurtAppSet, workload: b}
            exp_annotations:
              summary: The rollout of YurtAppSet b has gone on without a site that failed or cannot pull.

  - name: an abort or undo is quiet unless a site stays behind or the spec is not mended
    interval: 1m
    input_series:
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="a", state="Halted", reason="Aborted"}'
        values: 1x1500
      - series: 'yurt_manager_rollout_state{job="yurt-manager", namespace="n", kind="YurtAppSet", workload="b", state="RolledBack", reason="Undone"}'
        values: 1x1500
    alert_rule_test:
      - alertname: YurtRolloutStopped
        eval_time: 20m
        exp_alerts: []
      - alertname: YurtRolloutNotBack
        eval_time: 20m
        exp_alerts: []
      - alertname: YurtRolloutNotBack
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning, namespace: "n", kind: YurtAppSet, workload: a}
            exp_annotations:
              summary: The rollout of YurtAppSet a was aborted or undone, and some sites have not gone back.
      - alertname: YurtRolloutSpecNotReverted
        eval_time: 23h
        exp_alerts: []
      - alertname: YurtRolloutSpecNotReverted
        eval_time: 25h
        exp_alerts:
          - exp_labels: {severity: info, namespace: "n", kind: YurtAppSet, workload: b}
            exp_annotations:
              summary: The rollout of YurtAppSet b was aborted or undone a day ago, and its spec still asks for that revision.

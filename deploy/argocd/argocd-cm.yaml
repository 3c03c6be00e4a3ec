# Written by hack/generate. Do not edit.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.installer.kubesphere.io_ClusterConfiguration: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.core.oam.dev_EnvBinding: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.raven.openyurt.io_Gateway: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.apps.openyurt.io_NodePool: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.iot.openyurt.io_PlatformAdmin: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.fleet.yurtmanager.io_RolloutAction: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.fleet.yurtmanager.io_RolloutPolicy: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.apps.openyurt.io_YurtAppDaemon: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.apps.openyurt.io_YurtAppSet: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }
  resource.customizations.health.apps.openyurt.io_YurtStaticSet: |
    -- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
    local status = obj.status or {}
    if obj.kind == "ClusterConfiguration" then
      -- The rest of its status belongs to other programs.
      status = status.edgeruntime or {}
    end

    if obj.kind == "RolloutAction" then
      -- One that is stale or has ended is done with, and may stay in Git.
      if status.phase == nil then
        return { status = "Progressing", message = status.message or "yurt-manager has not acted on this spec yet" }
      end
      return { status = status.phase == "Refused" and "Degraded" or "Healthy", message = status.message }
    end

    -- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
    if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
    end

    local suspends = { Paused = true, AwaitingApproval = true, Frozen = true }
    for _, condition in ipairs(status.conditions or {}) do
      local message = condition.message or condition.reason
      if condition.type == "Stalled" and condition.status == "True" then
        return { status = "Degraded", message = message }
      elseif condition.type == "Reconciling" and condition.status == "True" then
        return { status = suspends[condition.reason] and "Suspended" or "Progressing", message = message }
      end
    end
    return { status = "Healthy" }

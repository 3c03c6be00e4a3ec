-- The health of one of yurt-manager's objects, by the rules that Helm and Flux apply to it.
local status = obj.status or {}
if obj.kind == "ClusterConfiguration" then
  -- The rest of its status belongs to other programs.
  status = status.edgeruntime or {}
end

-- The field is absent if no controller reports on the kind, and then there is nothing to wait for.
if status.observedGeneration and status.observedGeneration ~= obj.metadata.generation then
  return { status = "Progressing", message = "yurt-manager has not acted on this spec yet" }
end

for _, condition in ipairs(status.conditions or {}) do
  local message = condition.message or condition.reason
  if condition.type == "Stalled" and condition.status == "True" then
    return { status = "Degraded", message = message }
  elseif condition.type == "Reconciling" and condition.status == "True" then
    return { status = condition.reason == "Paused" and "Suspended" or "Progressing", message = message }
  end
end
return { status = "Healthy" }

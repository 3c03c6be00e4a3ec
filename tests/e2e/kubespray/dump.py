"""An action that writes down a host's variables as a playbook sees them. It opens no connection."""

import json
import os
from collections.abc import Mapping
from typing import Any, Dict, Optional

from ansible.plugins.action import ActionBase

# They describe the run, not the host.
OF_THE_RUN = {"ansible_inventory_sources", "ansible_play_batch", "hostvars", "omit", "play_hosts", "vars"}
OF_THE_RUN |= {"ansible_play_hosts", "ansible_play_hosts_all", "groups"}


def typed(value: Any) -> Any:
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, Mapping):
        return {key if isinstance(key, str) else f"<{key!r}>": typed(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [typed(item) for item in value]
    return str(value) if getattr(value, "__ENCRYPTED__", False) else f"<{type(value).__name__} {value}>"


class ActionModule(ActionBase):
    _requires_connection = False

    def evaluate(self, value: Any) -> Any:
        try:
            return typed(self._templar.template(value, disable_lookups=not os.environ.get("DUMP_LOOKUPS")))
        except Exception:
            return {"not evaluated": typed(value)}

    def run(self, tmp: None = None, task_vars: Optional[Dict[str, Any]] = None) -> Dict[str, Any]:
        if self._task.args.get("answer"):
            return {"stdout": self._task.args["answer"]}
        variables = task_vars or {}
        seen = {name: self.evaluate(variables[name]) for name in variables if name not in OF_THE_RUN}
        # Kubespray fills its own groups, and so the play, in the order in which the hosts answer.
        seen["ansible_current_hosts"] = sorted(variables.get("ansible_current_hosts", []))
        for group, hosts in variables["groups"].items():
            seen["groups." + group] = hosts if group == "etcd" else sorted(hosts)
        # Some releases put the hosts that match nothing in this group.
        seen.pop("groups._all", None)
        seen["group_names"] = [group for group in seen["group_names"] if group != "_all"]
        with open(os.path.join(os.environ["DUMP_INTO"], variables["inventory_hostname"]), "w") as file:
            json.dump(seen, file)
        return {}

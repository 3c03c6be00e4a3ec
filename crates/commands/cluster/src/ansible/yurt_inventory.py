"""An inventory plugin that works on the user's own inventory, so that Ansible alone decides each variable's value.

Its file holds one of three requests: `adjust` in a run, and `read` or `decrypt` before one.
"""

import json
import math
from collections.abc import Mapping
from typing import Any, Dict, Iterable, List, Set

from ansible.inventory.data import InventoryData
from ansible.inventory.manager import InventoryManager
from ansible.module_utils.common.json import AnsibleJSONEncoder
from ansible.parsing.dataloader import DataLoader
from ansible.parsing.vault import is_encrypted_file
from ansible.plugins.inventory import BaseInventoryPlugin
from ansible.template import Templar
from ansible.utils.vars import combine_vars
from ansible.vars.hostvars import HostVars
from ansible.vars.manager import VariableManager

DOCUMENTATION = "{name: yurt_inventory, short_description: Reads and adjusts a Kubespray inventory}"

Variables = Dict[str, Any]
Groups = Dict[str, List[str]]

CLUSTER = "k8s_cluster"
MAGIC = set("ansible_facts group_names inventory_dir inventory_file inventory_hostname inventory_hostname_short".split())


class InventoryModule(BaseInventoryPlugin):
    NAME = "yurt_inventory"

    def parse(self, inventory: InventoryData, loader: DataLoader, path: str, cache: bool = True) -> None:
        try:
            request = loader.load_from_file(path)
            if "adjust" in request:
                adjust(inventory, **request["adjust"])
                return
            if "read" in request:
                answer: Any = Reader(loader, request["read"]).read()
            else:
                answer = [str(value) for value in request["decrypt"]]
        except Exception as error:
            # For any other exception, Ansible would only warn and go on without us.
            raise SystemExit(str(error)) from None
        print("\n@yurt-answer " + json.dumps(answer), flush=True)
        raise SystemExit(0)


def adjust(inventory: InventoryData, groups: Groups, without: List[str], hosts: Dict[str, Variables]) -> None:
    """Gives the groups these members in this order, and the hosts these further variables."""
    for name in without:
        if name in inventory.hosts:
            inventory.remove_host(inventory.hosts[name])
    for name, wanted in groups.items():
        unexpected = (set(members(inventory, name)) - set(wanted)) | (set(wanted) - set(inventory.hosts))
        if unexpected:
            raise ValueError("the inventory has changed since it was checked: " + ", ".join(sorted(unexpected)))
        if members(inventory, name) != wanted:
            group = inventory.groups[inventory.add_group(name)]
            for host in wanted:
                inventory.add_child(name, host)
            group.hosts = [inventory.hosts[host] for host in wanted]
            group.clear_hosts_cache()
    for host, variables in hosts.items():
        for name, value in variables.items():
            inventory.hosts[host].set_variable(name, value)


def members(inventory: Any, group: str) -> List[str]:
    return [host.name for host in inventory.groups[group].get_hosts()] if group in inventory.groups else []


class Reader:
    def __init__(self, loader: DataLoader, request: Dict[str, Any]) -> None:
        self.loader, self.request = loader, request
        self.encrypted = watch_encrypted_files(loader)
        self.inventory = InventoryManager(loader, sources=[request["source"]])
        self.manager = VariableManager(loader, self.inventory)
        self.magic = MAGIC | set(self.manager.get_vars())
        self.variables = self.all_variables()

    def read(self) -> Dict[str, Any]:
        # Kubespray decides on all of its groups at once, so one that it makes does not count for another.
        restored = self.join({group: self.hosts_of(parts) for group, parts in self.request["made"].items()})
        unfilled = {role: names for role, names in self.request["spellings"].items() if not self.hosts_of([role])}
        unread = self.join({role: self.hosts_of(self.spelt_like(names)) for role, names in unfilled.items()})
        unread += self.join({CLUSTER: self.hosts_of(self.request["nodes"])})

        groups = {name: members(self.inventory, name) for name in self.inventory.groups}
        # This is what lets a template refer to another host.
        HostVars(self.inventory, self.manager, self.loader)
        extra = self.loader.load_from_file(self.request["vars"])
        used = self.hosts_of([CLUSTER, "etcd"])
        hosts = {
            host: {
                "vars": self.variables[host],
                "settings": self.settings(host, extra),
                "encrypted": sorted(self.encrypted & set(self.variables[host])),
            }
            for host in used
        }
        return {"groups": groups, "hosts": hosts, "restored": restored, "unread": unread}

    def spelt_like(self, names: List[str]) -> List[str]:
        return [group for group in self.inventory.groups if group.lower().replace("_", "-") in names]

    def hosts_of(self, groups: Iterable[str]) -> List[str]:
        """In the order of the group, or in that of the inventory if there are several."""
        found = [hosts for hosts in (members(self.inventory, group) for group in groups) if hosts]
        if len(found) == 1:
            return found[0]
        union = set().union(*found)
        return [host for host in members(self.inventory, "all") if host in union]

    def join(self, groups: Groups) -> List[Dict[str, Any]]:
        """Does what `group_by` does, and lists the variables that each group changes."""
        changes = []
        for group, hosts in groups.items():
            present = set(members(self.inventory, group))
            new = [host for host in hosts if host not in present]
            if not new:
                continue
            self.inventory.add_group(group)
            for host in new:
                self.inventory.groups[group].add_host(self.inventory.hosts[host])
            self.inventory.reconcile_inventory()
            before, self.variables = self.variables, self.all_variables()
            names = {
                name
                for host in new
                for name, value in self.variables[host].items()
                if name not in before[host] or before[host][name] != value
            }
            if names:
                changes.append({"group": group, "host": new[0], "names": sorted(names)})
        return changes

    def all_variables(self) -> Dict[str, Variables]:
        def of(host: Any) -> Variables:
            variables = self.manager.get_vars(host=host, include_hostvars=False)
            return {str(name): plain(value) for name, value in variables.items() if name not in self.magic}

        return {name: of(host) for name, host in self.inventory.hosts.items()}

    def settings(self, host: str, extra: Variables) -> Variables:
        """The values that the checks need. One that takes a lookup, a fact or a role's default is null."""
        variables = combine_vars(dict(self.manager.get_vars(host=self.inventory.hosts[host])), extra)
        templar = Templar(self.loader, variables=variables)

        def evaluate(value: Any) -> Any:
            try:
                value = templar.template(value, disable_lookups=True)
                return str(value) if getattr(value, "__ENCRYPTED__", False) else plain(value)
            except Exception:
                return None

        return {name: evaluate(variables[name]) for name in self.request["settings"] if name in variables}


def watch_encrypted_files(loader: DataLoader) -> Set[str]:
    """A set that gains the names in each encrypted file that the loader reads."""
    names: Set[str] = set()
    seen: Set[str] = set()
    load = loader.load_from_file

    def load_and_note(path: str, *arguments: Any, **options: Any) -> Any:
        content = load(path, *arguments, **options)
        if path not in seen and isinstance(content, Mapping):
            seen.add(path)
            with open(loader.path_dwim(path), "rb") as file:
                names.update(map(str, content) if is_encrypted_file(file) else [])
        return content

    loader.load_from_file = load_and_note
    return names


def plain(value: Any) -> Any:
    """The value in JSON's types. What is in a vault stays encrypted."""
    if value is None or isinstance(value, (str, int)):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [plain(item) for item in value]
    try:
        return AnsibleJSONEncoder().default(value)
    except TypeError:
        return str(value)

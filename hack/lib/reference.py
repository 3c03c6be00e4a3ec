"""The reference pages of the manual, made from what `yurt-manager catalog` prints."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, Dict, NamedTuple

Json = Dict[str, Any]

NOTICE = "<!-- hack/generate writes this page. Edit the doc comments in the code. -->\n"
# The API server describes these itself, and refuses a description of the last.
COMMON_FIELDS = ("apiVersion", "kind", "metadata")
SEVERITIES = {"Normal": "Nothing", "Waiting": "Time or a decision", "Failing": "A repair", "Invalid": "An edit"}


def table(title: str, columns: list[str], rows: Iterable[list[str]], introduction: str = "") -> str:
    def cell(text: str) -> str:
        return " ".join(text.split()).replace("|", "\\|")

    lines = ["| " + " | ".join(map(cell, row)) + " |" for row in [columns, ["---"] * len(columns), *rows]]
    return f"\n## {title}\n\n" + (f"{introduction}\n\n" if introduction else "") + "\n".join(lines) + "\n"


def code(*words: str | None) -> str:
    return ", ".join(f"`{word}`" for word in words if word)


def prose(text: str | None) -> str:
    """Escapes what Markdown would take for emphasis or HTML, except within backticks."""
    return re.sub(r"(`[^`]*`)|([*<])", lambda found: found[1] or "\\" + found[2], text or "")


def controllers(catalog: Json) -> list[Json]:
    return [unit for unit in catalog["controllers"] if unit["role"] != "IndependentWebhook"]


def independent_webhooks(catalog: Json) -> list[Json]:
    return [unit for unit in catalog["controllers"] if unit["role"] == "IndependentWebhook"]


def flag_row(flag: Json) -> list[str]:
    takes_value = flag["value"] and flag["default"] not in ("true", "false")
    usage = f"--{flag['name']}={flag['value']}" if takes_value else f"--{flag['name']}"
    return [code(usage), code(flag["default"]), prose(flag["help"])]


def flags(catalog: Json) -> str:
    def about(unit: Json) -> str:
        return prose(unit["about"]) + (". Runs only when named" if unit["role"] == "OptIn" else "")

    units = [[code(unit["name"]), code(*unit["aliases"]), about(unit)] for unit in controllers(catalog)]
    webhooks = [[code(unit["name"]), about(unit)] for unit in independent_webhooks(catalog)]
    own_flags = {flag["name"]: flag for unit in catalog["controllers"] for flag in unit["flags"]}
    return (
        table("Controllers", ["Name", "Also", "What it does"], units)
        + table("Independent webhooks", ["Name", "What it does"], webhooks)
        + table("General flags", ["Flag", "Default", "Meaning"], map(flag_row, catalog["flags"]))
        + table("Controllers' flags", ["Flag", "Default", "Meaning"], map(flag_row, own_flags.values()))
    )


def gauges(catalog: Json) -> str:
    declared = [(unit, gauge) for unit in catalog["controllers"] for gauge in unit["gauges"]]
    rows = [[code(gauge["name"]), code(*gauge["labels"]), prose(gauge["help"]), unit["name"]] for unit, gauge in declared]
    return table("The controllers' gauges", ["Metric", "Labels", "Meaning", "Present with"], rows)


class Field(NamedTuple):
    path: str
    schema: Json
    is_required: bool


def fields(schema: Json, parent: str = "") -> Iterator[Field]:
    """Every field below `schema`, each before its own fields. `[]` stands for a list's items, `*` for a map's keys."""
    for name, child in schema.get("properties", {}).items():
        path = f"{parent}.{name}" if parent else name
        if path not in COMMON_FIELDS:
            yield Field(path, child, name in schema.get("required", []))
            yield from fields(child, path)
    for keyword, step in (("items", "[]"), ("additionalProperties", ".*")):
        if isinstance(schema.get(keyword), dict):
            yield from fields(schema[keyword], parent + step)


def type_name(schema: Json) -> str:
    if "enum" in schema:
        return " or ".join(code(value) for value in schema["enum"] if value)
    if schema.get("x-kubernetes-int-or-string"):
        return "integer or string"
    if schema.get("type") == "array":
        return f"list of {type_name(schema['items'])}"
    if isinstance(schema.get("additionalProperties"), dict):
        return f"map of {type_name(schema['additionalProperties'])}"
    return "time" if schema.get("format") == "date-time" else schema.get("type", "any value")


def field_row(field: Field) -> list[str]:
    facts = [type_name(field.schema)]
    if field.is_required:
        facts.append("required")
    if "default" in field.schema and field.path != "status":
        facts.append(f"default {code(json.dumps(field.schema['default']))}")
    return [code(field.path), ", ".join(facts), prose(field.schema.get("description"))]


def versions(crd: Json) -> list[tuple[Json, Json]]:
    """Each version with its schema, the stored one first and then the newest."""
    ordered = sorted(crd["spec"]["versions"], key=lambda version: (version["storage"], version["name"]), reverse=True)
    return [(version, version["schema"]["openAPIV3Schema"]) for version in ordered]


def resource(crd: Json) -> str:
    spec, names = crd["spec"], crd["spec"]["names"]
    scope = "Each belongs to a namespace." if spec["scope"] == "Namespaced" else "They belong to no namespace."
    short = f" or, for short, {code(*names['shortNames'])}" if names["shortNames"] else ""
    text = (
        f"{NOTICE}# {names['kind']}\n\nUse this page to look up a field of the kind {names['kind']}.\n\n"
        f"{prose(versions(crd)[0][1].get('description'))}\n\n"
        f"kubectl knows these objects as {code(names['plural'])}{short}. {scope} Other pages explain their\n"
        "[labels and annotations](../keys.md) and their [conditions and Events](../reasons.md).\n"
    )
    for version, schema in versions(crd):
        remark = "" if version["storage"] else "This is an older version. The manager converts it to and from the first."
        rows = map(field_row, fields(schema))
        text += table(f"{spec['group']}/{version['name']}", ["Field", "Type", "Meaning"], rows, remark)
    return text


def resources(catalog: Json) -> dict[str, str]:
    """Each page by its file name."""
    by_kind = {crd["spec"]["names"]["kind"]: crd for crd in catalog["crds"]}
    rows = []
    for kind, crd in sorted(by_kind.items()):
        version, schema = versions(crd)[0]
        summary = re.split(r"(?<=\.)\s", schema.get("description", ""))[0]
        rows.append([f"[{kind}]({kind.lower()}.md)", code(f"{crd['spec']['group']}/{version['name']}"), prose(summary)])
    index = (
        f"{NOTICE}# Resources\n\nUse this page to find the fields of a custom resource. In a cluster, a command such as\n"
        "`kubectl explain nodepool.spec` prints the same descriptions.\n"
        + table("Kinds", ["Kind", "API version", "What it is"], rows)
    )
    return {"README.md": index, **{f"{kind.lower()}.md": resource(crd) for kind, crd in by_kind.items()}}


def keys(catalog: Json) -> str:
    def rows(set_by: str) -> Iterator[list[str]]:
        for key in sorted(catalog["keys"], key=lambda key: key["name"]):
            if key["setBy"] == set_by:
                place = f"{' and '.join(key['usages']).lower()} on {', '.join(key['kinds']) or 'several kinds'}"
                yield [code(key["name"]), place, prose(key["about"])]

    columns = ["Key", "Where", "Meaning"]
    return (
        f"{NOTICE}# Labels and annotations\n\n"
        "Use this page to find the label or annotation that switches something on, or to learn what a key on one of your\n"
        "objects means. Keys that begin with `fleet.yurtmanager.io/` are this manager's own, and the others come from\n"
        "OpenYurt.\n"
        + table("Keys that you set", columns, rows("User"))
        + table("Keys that are set for you", columns, rows("System"), "You may read these and select by them.")
    )


def reported(catalog: Json, part: str) -> list[tuple[Json, list[str]]]:
    """Each condition or reason, in the order of their names, with those that report it."""
    found: dict[tuple[str, str], tuple[Json, list[str]]] = {}
    for reporter in catalog["reporters"]:
        for entry in reporter[part]:
            _, names = found.setdefault((entry["name"], entry["about"]), (entry, []))
            if reporter["name"] not in names:
                names.append(reporter["name"])
    return [found[key] for key in sorted(found)]


def reasons(catalog: Json) -> str:
    conditions = [[code(it["name"]), prose(it["about"]), ", ".join(by)] for it, by in reported(catalog, "conditions")]
    causes = [
        [code(it["name"]), SEVERITIES[it["severity"]], prose(it["about"]), ", ".join(by)]
        for it, by in reported(catalog, "reasons")
    ]
    return (
        f"{NOTICE}# Conditions and reasons\n\n"
        "Use this page to learn what a word in `kubectl describe` means, and what to do about it. A condition is one fact\n"
        "in an object's status, and is True, False or Unknown. A reason says why a condition is as it is, why an Event was\n"
        "recorded, or what a controller is waiting for. The last column names the controllers that it has to do with.\n"
        + table("Conditions", ["Type", "Meaning", "Concerns"], conditions)
        + table("Reasons", ["Reason", "Needs", "Meaning", "Concerns"], causes)
    )

"""Reports a playbook's progress as marked lines of JSON on standard error."""

import json
import os
import sys
from typing import Any, Dict

from ansible.plugins.callback import CallbackBase


def emit(event: str, **fields: Any) -> None:
    sys.stderr.write("@yurt-event " + json.dumps(dict(fields, event=event)) + "\n")
    sys.stderr.flush()


def reason(result: Dict[str, Any]) -> str:
    items = result.get("results")
    for item in items if isinstance(items, list) else []:
        if isinstance(item, dict) and item.get("failed"):
            return reason(item)
    parts = [result.get("msg") or result.get("censored"), result.get("stderr"), result.get("module_stderr")]
    if not result.get("stderr") or result["stderr"].startswith(("Shared connection", "Connection to")):
        parts.append(result.get("stdout"))
    return "\n".join(str(part).strip() for part in parts if part)


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "notification"
    CALLBACK_NAME = "yurt_events"

    def v2_playbook_on_play_start(self, play: Any) -> None:
        emit("play", name=play.get_name())

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool) -> None:
        emit("task", name=task.get_name())

    def v2_playbook_on_handler_task_start(self, task: Any) -> None:
        emit("task", name=task.get_name())

    def v2_runner_on_ok(self, result: Any) -> None:
        output = result._result.get("stdout", "") if os.environ.get("YURT_CAPTURE") else ""
        emit("done", host=result._host.get_name(), output=output)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        if not ignore_errors:
            emit("failed", host=result._host.get_name(), task=result._task.get_name(), message=reason(result._result))

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self.v2_runner_on_failed(result)

    def v2_playbook_on_stats(self, stats: Any) -> None:
        emit("end", failed=[host for host in stats.processed if stats.failures.get(host) or stats.dark.get(host)])

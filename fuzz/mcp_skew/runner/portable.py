"""Pass values to and from a process of ours in an SDK's environment, which may have another version of Python."""

import io
import pickle
from dataclasses import replace
from pathlib import Path, PurePath
from typing import Any

from mcp_skew.runner.target import ProbedTarget
from mcp_skew.targets.launch import Command


def _path(text: str) -> Path:
    return Path(text)


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        # The module that defines the class differs between versions.
        return (_path, (str(value),)) if isinstance(value, PurePath) else NotImplemented


def portable(value: object) -> bytes:
    _Pickler(data := io.BytesIO(), protocol=5).dump(value)
    return data.getvalue()


def received(data: bytes) -> Any:
    """Only for what `portable` has made in the same job."""
    return pickle.loads(data)


def without_launches(target: ProbedTarget) -> ProbedTarget:
    """For a process that has the target within it, where no start is slow and no rate is limited."""
    prepared = replace(target.prepared, launches=dict.fromkeys(target.prepared.launches, Command(())))
    return replace(
        target,
        prepared=prepared,
        recipe=None,
        start_seconds=0,
        openings={},
        mishaps=(),
        single_instance=False,
    )

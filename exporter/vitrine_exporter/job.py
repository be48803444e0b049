"""The folder through which the Go program hands over work, and takes back the result."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray


class Job:
    """Settings and arrays to read, and a place for the files that come of them."""

    def __init__(self, folder: Path) -> None:
        description = json.loads((folder / "job.json").read_text())
        self.module: str = description["module"]
        self.settings: dict[str, Any] = description["settings"]
        self.out = folder / "out"
        # The name holds a digest of the whole job, so that no other job resumes from it.
        self.checkpoint: Path = folder / description["checkpoint"]
        self._arrays: dict[str, Any] = description["arrays"]
        self._folder = folder / "arrays"

    def array(self, name: str) -> NDArray[Any]:
        """Maps an array into memory, so it may be larger than memory. Writes never reach the file."""
        dtype, shape = self._arrays[name]["type"], tuple(self._arrays[name]["shape"])
        if 0 in shape:
            return np.zeros(shape, dtype)
        return np.memmap(self._folder / name, dtype, mode="c", shape=shape)

    def write_json(self, name: str, value: Any) -> None:
        """Adds a JSON file to the result."""
        (self.out / name).write_text(json.dumps(value, allow_nan=False, separators=(",", ":")) + "\n")

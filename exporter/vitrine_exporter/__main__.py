"""`python -m vitrine_exporter FOLDER` runs the job that the Go program left in FOLDER."""

import importlib
import sys
from pathlib import Path

from .job import Job
from .training import process_group


def main(folder: Path) -> None:
    job = Job(folder)
    with process_group():
        importlib.import_module(job.module).run(job)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

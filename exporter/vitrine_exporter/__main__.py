"""`python -m vitrine_exporter FOLDER` runs the job that the Go program left in FOLDER."""

import importlib
import signal
import sys
from pathlib import Path

from .job import Job
from .training import process_group


def main(folder: Path) -> None:
    job = Job(folder)
    with process_group():
        importlib.import_module(job.module).run(job)


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # no traceback: the Go program says how to resume
    main(Path(sys.argv[1]))

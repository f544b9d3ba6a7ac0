"""A flow or a `dvc repro` that a test follows as it goes, to do something to it at the right moment."""

import os
import re
import subprocess
import sys
from contextlib import suppress

import psutil


class Watched(subprocess.Popen):
    def __init__(self, folder, command, environment=None):
        changes = {**(environment or os.environ), "PYTHONUNBUFFERED": "1"}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        super().__init__(list(map(str, command)), cwd=folder, env=changes, **pipes)
        self.output = ""

    @classmethod
    def flow(cls, folder, prefect, *options, **variables):
        return cls(folder, [sys.executable, "flows/pipeline.py", *options], prefect.environment | variables)

    def await_line(self, pattern):
        """The match, or None if it ends first."""
        for line in self.stdout:
            self.output += line
            if found := re.search(pattern, line):
                return found
        return None

    def next_stage(self):
        found = self.await_line("Running stage '(.*)':")
        return found and found[1]

    def finish(self):
        self.output += self.stdout.read()
        return self.wait()

    @property
    def trained(self):
        return re.findall("Running stage 'train@(.*)':", self.output)

    def __exit__(self, *details):
        self.terminate()
        super().__exit__(*details)


def kill_tree(pid):
    """All at once, as a batch system or a power cut would, so that none gets to tidy up after another."""
    stopped, waiting = [], [psutil.Process(pid)]
    while waiting:
        with suppress(psutil.NoSuchProcess):
            process = waiting.pop()
            process.suspend()
            stopped.append(process)
            waiting += process.children()
    for process in reversed(stopped):
        with suppress(psutil.NoSuchProcess):
            process.kill()

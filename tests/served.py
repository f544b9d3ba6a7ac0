"""A running `headtohead ui`."""

import re
import subprocess
from urllib.parse import urljoin, urlsplit

import requests
from prefect_api import PrefectApi, until

from headtohead.report.tracking.addresses import secret


class Served(PrefectApi):
    def __init__(self, port, folder, mlflow):
        super().__init__(port, secret(folder / ".headtohead"))
        self.folder, self.mlflow = folder, mlflow

    @property
    def start_page(self):
        """The one address that it printed."""
        (found,) = re.findall(r"http\S+", self.printed)
        return found

    def link(self, words):
        """The start page's first link with these words, in a form that signs in."""
        page = requests.get(self.start_page).text
        path = re.search(rf'<a href="([^"]+)">[^<]*{words}', page)[1]
        return (
            path if "key=" in path else urljoin(self.start_page, f"{path}?{urlsplit(self.start_page).query}")
        )

    def start(self):
        command = ["headtohead", "ui", self.folder, "--mlflow-port", self.mlflow, "--prefect-port", self.port]
        self.process, self.printed = (
            subprocess.Popen(map(str, command), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True),
            "",
        )
        while "Ctrl-C" not in self.printed:
            line = self.process.stdout.readline()
            assert line, self.printed
            self.printed += line

    def stop(self):
        self.process.terminate()
        self.process.communicate()

    @property
    def deployment(self):
        return self.api("/deployments/name/pipeline/workspace")

    def start_flow(self, **more):
        return self.api(f"/deployments/{self.deployment['id']}/create_flow_run", more)["id"]

    def ended(self, flow):
        until(lambda: self.api(f"/flow_runs/{flow}")["state_type"] in ("COMPLETED", "FAILED", "CANCELLED"))
        return self.api(f"/flow_runs/{flow}")["state_name"]

    def runs(self):
        return self.api("/flow_runs/filter", {"sort": "EXPECTED_START_TIME_ASC"})

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()

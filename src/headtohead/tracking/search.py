"""The tags by which we know our runs in a store, and finding them."""

from typing import TYPE_CHECKING

from headtohead.errors import UserError
from headtohead.files import FORMAT
from headtohead.tracking.store import Store

if TYPE_CHECKING:
    from mlflow.entities import Experiment, Run

FORMAT_TAG = "headtohead.format"
KEY_TAG = "headtohead.key"
OWNER_TAG = "headtohead.workspace"


def our_runs(store: Store, condition: str = "", *, deleted_too: bool = False) -> list["Run"]:
    """This workspace's runs, the oldest first. In its own store that is all of ours, wherever it was made."""
    from mlflow.entities import ViewType

    ours = f"tags.`{OWNER_TAG}` = '{store.owner}'" if store.shared else f"tags.`{FORMAT_TAG}` != ''"
    experiments = [one.experiment_id for one in _our_experiments(store)]
    runs: list[Run] = []
    token = None
    while experiments:
        page = store.client.search_runs(
            experiments,
            " AND ".join(filter(None, [ours, condition])),
            ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY,
            order_by=["attributes.start_time ASC"],
            page_token=token,
        )
        runs += page
        if not (token := page.token):
            break
    for run in runs:
        if (found := run.data.tags[FORMAT_TAG]) != str(FORMAT):
            raise UserError(
                f"The MLflow run {run.info.run_id} has format {found}, but this release writes format "
                f"{FORMAT}. Upgrade headtohead."
            )
    return runs


def _our_experiments(store: Store) -> list["Experiment"]:
    experiments: list[Experiment] = []
    token = None
    while True:
        page = store.client.search_experiments(filter_string=f"tags.`{FORMAT_TAG}` != ''", page_token=token)
        experiments += page
        if not (token := page.token):
            return experiments

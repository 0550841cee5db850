"""Extraction from S3 to S3 on a local Ray cluster of two nodes, of which one is killed midway."""

import os
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import platformdirs
import pyarrow.fs
import pyarrow.parquet

import relnet
from relnet.registry.store import open_store
from serving.config import LOOPBACK

BOOTSTRAP_CONFIG = "provider: {type: local}\n"

_FILES = 24
# A node has room for one extractor, so that the one which is killed is sure to have one.
_NODE = {"num_cpus": 2, "object_store_memory": 2**28, "resources": {"extractor": 1}}


@contextmanager
def local_cluster() -> Iterator[Any]:
    """It keeps to loopback. Ray reads its settings on import, so that must happen here."""
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks the clouds' metadata addresses where it runs.
        Path(home, "ray_bootstrap_config.yaml").write_text(BOOTSTRAP_CONFIG)
        settings = {
            "HOME": home,
            "XDG_CACHE_HOME": platformdirs.user_cache_dir(),
            "http_proxy": f"http://{LOOPBACK}:1",
            "no_proxy": f"{LOOPBACK},localhost",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # On any system, this means loopback.
            "RAY_DATA_DISABLE_PROGRESS_BARS": "1",
        }
        with mock.patch.dict(os.environ, settings):
            import ray.cluster_utils

            head = _NODE | {"include_dashboard": False}
            cluster = ray.cluster_utils.Cluster(initialize_head=True, head_node_args=head)
            try:
                ray.init(cluster.address)
                yield cluster
            finally:
                ray.shutdown()
                cluster.shutdown()


def _extract(model: relnet.Predictor, bucket: str, files: Any, rows: int) -> None:
    import ray.data

    stories = ray.data.read_parquet(f"{bucket}/in", filesystem=files)
    stories.repartition(target_num_rows_per_block=rows // _FILES).map_batches(
        relnet.Extractor,
        fn_constructor_args=(f"{bucket}/models", model.task, model.version),
        batch_format="pyarrow",
        batch_size=None,
        compute=ray.data.ActorPoolStrategy(size=2),
        resources={"extractor": 1},
    ).write_parquet(f"{bucket}/out", filesystem=files)


def on_two_nodes(model: relnet.Predictor, stories: Any, bucket: str) -> Any:
    """The AWS variables must name a local server. The output's rows come in any order."""
    endpoint, folder = os.environ["AWS_ENDPOINT_URL"], bucket.removeprefix("s3://")
    files = pyarrow.fs.S3FileSystem(endpoint_override=endpoint, region="us-east-1")
    open_store(f"{bucket}/models").add(model.archive)
    pyarrow.parquet.write_table(stories, f"{folder}/in/stories.parquet", filesystem=files)

    def count_written() -> int:
        return len(files.get_file_info(pyarrow.fs.FileSelector(f"{folder}/out", True)))

    with ThreadPoolExecutor(1) as pool, local_cluster() as cluster:
        second = cluster.add_node(**_NODE)
        job = pool.submit(_extract, model, bucket, files, len(stories))
        while not job.done() and count_written() < _FILES // 4:
            wait([job], 0.05)
        cluster.remove_node(second, allow_graceful=False)
        written = count_written()
        cluster.add_node(**_NODE)  # As an autoscaler would.
        job.result()
    if not 0 < written < 0.8 * count_written():
        raise RuntimeError(
            f"the node was killed at {written} of {count_written()} files, not midway"
        )
    print(f"A node was killed when {written} of {count_written()} files were written.")
    return pyarrow.parquet.read_table(f"{folder}/out", filesystem=files)

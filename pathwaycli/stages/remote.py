"""What a Dask worker does: make shards from what the store holds, as a local run would."""

import secrets
import threading
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from distributed import get_worker

from pathwaycli.errors import PathwayError
from pathwaycli.options import Run
from pathwaycli.stages.shards import ShardMaker
from pathwaycli.stages.sources import open_source
from pathwaycli.store import Store
from pathwaycli.study.scan import SNP_BYTES
from pathwaycli.workers import start_workers

# A worker keeps the source of its latest order, from shard to shard.
_makers: dict["Order", ShardMaker] = {}
_resources = ExitStack()
_one_at_a_time = threading.RLock()


def forget_orders() -> None:
    """Free the memory, unless a shard is under way."""
    if _one_at_a_time.acquire(blocking=False):
        try:
            _makers.clear()
            _resources.close()
        finally:
            _one_at_a_time.release()


@dataclass(frozen=True)
class Order:
    store: Path
    replicates: str | None  # Their name in the store.
    keep_snps: bool
    threads: int | None
    memory: int | None
    run: str = field(default_factory=secrets.token_hex)  # Inputs are checked anew for each.

    def _maker(self) -> ShardMaker:
        if self not in _makers:
            forget_orders()
            run = Run(threads=self.threads or get_worker().state.nthreads, memory=self.memory)
            workers = _resources.enter_context(start_workers(run))
            # Not opened: locks that outlived a killed command would block the next.
            _resources.push(store := Store(self.store))
            scan, settings = store.scan(), store.settings("replicates")
            assert settings
            workers.reserve(len(scan.snps) * SNP_BYTES, f"{len(scan.snps):,} SNPs")
            source = open_source(scan, settings["--seed"], workers)
            genes = store.gene_map().snps
            _makers[self] = ShardMaker(source, genes, settings, self.keep_snps, workers)
        return _makers[self]

    def make_shard(self, number: int) -> None:
        with _one_at_a_time, Store(self.store) as store:
            if store.name("replicates") != self.replicates:
                raise PathwayError(
                    f"It does not see this run's work in {self.store}. Put --store on a disk that "
                    "has the same path on all machines."
                )
            store.hold()
            self._maker().make(store.shards()[number])

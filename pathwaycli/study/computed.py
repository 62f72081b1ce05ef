"""SNP z-scores as genotypes times replicate traits."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from pathwaycli.formats.chromosomes import X
from pathwaycli.kernels.jit import aligned_matrix
from pathwaycli.kernels.packing import GROUP, SMALL_GROUP
from pathwaycli.methods.artp import BLOCK
from pathwaycli.methods.groups import runs_of
from pathwaycli.pieces import split_evenly
from pathwaycli.study.draws import ReplicateTraits, TraitBlock
from pathwaycli.study.genotypes import CHUNK, Coded, as_traits
from pathwaycli.study.scan import Genotyped, Scan
from pathwaycli.study.source import BlockReader
from pathwaycli.workers import Workers

_FEW_SNPS = 200


@dataclass(frozen=True)
class _Chunk:
    span: slice
    stream: int
    dosages: Coded
    loadings: np.ndarray
    scale: np.ndarray


class ComputedScores:
    """The autosomes share one stream of traits, and X has its own.

    Normal draws have a stream for each chromosome: in a small reference, unlinked SNPs seem linked.
    """

    def __init__(self, scan: Scan, origin: Genotyped, seed: int, workers: Workers) -> None:
        snps, self.scale = scan.snps, scan.facts.scale()
        self._parts, self._workers = origin.parts, workers
        entropy, model = (seed, int(origin.secret, 16)), origin.parts[0].model
        self._traits = [ReplicateTraits(part.model, entropy) for part in origin.parts]
        self._directions = [as_traits(traits.directions) for traits in self._traits]
        self._rows, self._variance = snps["ROW"].to_numpy(), snps["VARIANCE"].to_numpy()
        chromosome = snps["CHR"].to_numpy()
        self._streams = chromosome if model.kind == "normal" else X * (chromosome == X)
        # A quarter of the spare memory keeps blocks of traits. Later blocks are drawn again.
        self._kept: dict[tuple[int, int], TraitBlock] = {}
        self._room = workers.spare_bytes // 4 // (BLOCK * self._traits[0].observed.nbytes)

        people, terms = self._traits[0].directions.shape
        missing = int(people * snps["MISSING"].mean())
        self.row_bytes = people // GROUP + 4 * missing + 8 * terms + 4 * BLOCK * workers.threads

    def _block(self, stream: int, number: int) -> TraitBlock:
        block = self._kept.get((stream, number)) or self._traits[stream == X].block(stream, number)
        if len(self._kept) < self._room:
            self._kept[stream, number] = block
        return block

    def open(self, rows: np.ndarray, columns: range) -> BlockReader:
        streams = self._streams[rows]
        wanted = set(np.unique(streams).tolist())
        self._kept = {key: block for key, block in self._kept.items() if key[0] in wanted}

        def prepare(span: slice) -> _Chunk:
            stream = int(streams[span.start])
            calls = self._parts[stream == X].genotypes.read(self._rows[rows[span]])
            dosages, terms = calls.dosages(), self._traits[stream == X].directions.shape[1]
            loadings = dosages.times(self._directions[stream == X])[:, :terms].copy()
            if len(loadings) <= _FEW_SNPS:
                dosages = calls.dosages(SMALL_GROUP)
            return _Chunk(span, stream, dosages, loadings, self._variance[rows[span]] ** -0.5)

        spans = [
            slice(run.start + part.start, run.start + part.stop)
            for run in runs_of(streams)
            for part in split_evenly(run.stop - run.start, CHUNK)
        ]
        chunks = self._workers.map(prepare, spans)

        def read(number: int) -> np.ndarray:
            z = aligned_matrix(len(rows), BLOCK, np.float32)
            for stream, own in groupby(chunks, lambda chunk: chunk.stream):
                block = self._block(stream, number)
                for chunk in own:
                    chunk.dosages.scores(
                        block.traits, chunk.loadings, block.coefficients,
                        chunk.scale, block.scale, z[chunk.span],
                    )  # fmt: skip
            return z

        return read

"""From raw files to contexts that have passed their gates."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from hda_audit.analysis.scoring import ContextScoring
from hda_audit.data import shortcuts
from hda_audit.data.domain import Domain, DomainSpec, ResolvedContext, domain_specs
from hda_audit.data.encoder import Encoder, fit_encoder, fit_target_encoder
from hda_audit.data.overlap import measure_overlap
from hda_audit.data.read.table import CanonicalTable
from hda_audit.data.resplit import salted
from hda_audit.data.split import Index, relabel
from hda_audit.evidence.columns import dump_rows, dump_vectors
from hda_audit.evidence.documents import context_files, domain_files, dump, sha256
from hda_audit.gates.expectations import run_suite, suite_of
from hda_audit.gates.representation import admitted_features
from hda_audit.gates.subjects import DeclaredContext, EncodedRows, FittedContext, ReadDataset, SplitDataset
from hda_audit.gates.table import walk
from hda_audit.runner.tables import StudyTables
from hda_audit.schemas.errors import InputError
from hda_audit.schemas.findings import Finding
from hda_audit.schemas.records import FORMAT, ContextRecord, DomainRecord, RunSpec
from hda_audit.schemas.study import Context, EncoderName, Study


@dataclass(frozen=True)
class PreparedDomain:
    domain: Domain
    record: DomainRecord
    features: pl.DataFrame
    files: dict[str, bytes]
    gates: list[Finding]


@dataclass(frozen=True)
class Prepared:
    resolved: ResolvedContext
    domains: tuple[PreparedDomain, ...]
    record: ContextRecord
    encoder: Encoder
    target_encoder: Encoder | None  # knows nothing of the sources. None if no method takes it
    vectors: NDArray[np.int32]
    vectors_file: bytes

    @cached_property
    def digest(self) -> str:
        return sha256(dump(self.record))

    @cached_property
    def scoring(self) -> ContextScoring:
        return ContextScoring(self.resolved, self.vectors)

    def files(self) -> dict[str, bytes]:
        document, table = context_files(self.record.id)
        shared = {name: data for domain in self.domains for name, data in domain.files.items()}
        return shared | {table: self.vectors_file, document: dump(self.record)}

    def encode(self, name: EncoderName = "context") -> dict[Domain, NDArray[np.float32]]:
        """Made again when needed: all contexts' arrays at once would be most of the runner's memory."""
        encoder, domains = (self.target_encoder, self.domains[:1]) if name == "target" else (self.encoder, self.domains)
        assert encoder
        return {item.domain: encoder.transform(item.domain.spec.dataset, item.features) for item in domains}

    def work_of(self, spec: RunSpec) -> Hashable:
        """Equal for two contexts' runs exactly if these get the same method and the same arrays."""
        entry, encoder = self.resolved.entry(spec), self.target_encoder
        if entry.encoder != "target" or not encoder:
            return spec
        method = entry.model_copy(update={"contexts": (), "budgets": ()}).content_digest()
        return method, self.resolved.target, encoder.features, encoder.scaling, spec.labels, spec.ratio, spec.seed


@dataclass(frozen=True)
class Preparation:
    """Prepares a study's contexts. Each data set is split once. A gate that fails raises InputError."""

    study: Study
    tables: StudyTables
    recorded: Mapping[str, DomainRecord] = field(default_factory=dict)  # kept as they are, when resuming
    salt: int | None = None  # gives other splits than the study's own
    _domains: dict[DomainSpec, PreparedDomain] = field(default_factory=dict, init=False)

    def context(self, context: Context) -> Prepared:
        gates = require_gates(DeclaredContext(self.study, context))
        domains = tuple(map(self._domain, domain_specs(self.study, context)))
        target, *sources = domains
        resolved = ResolvedContext(self.study, context, target.domain, tuple(source.domain for source in sources))
        datasets = {item.domain.spec.dataset: item.record.dataset for item in domains}

        fit_rows = resolved.encoder_rows
        frames = {rows.domain.spec.dataset: self._domain(rows.domain.spec).features[rows.index] for rows in fit_rows}
        admitted = admitted_features(context, datasets)
        encoder = fit_encoder(context, admitted, frames)
        vectors = encoder.vector_ids(context.target, target.features)
        stored = dump_vectors(vectors)
        record = ContextRecord(
            id=context.id,
            contract=context.contract,
            domains={item.domain.spec.name: sha256(dump(item.record)) for item in domains},
            features=encoder.features,
            fitted_on=tuple(rows.record for rows in fit_rows),
            vectors=sha256(stored),
            gates=(),
            overlaps={
                source.domain.spec.dataset: measure_overlap(
                    resolved.scored, target.features, source.domain, source.features
                )
                for source in sources
            },
        )

        gates += [finding for item in domains for finding in item.gates]
        gates += require_gates(FittedContext(resolved, record, datasets, vectors))
        encodings, target_encoder = [(encoder, item) for item in domains], None
        if any(entry.encoder == "target" for entry in self.study.entries(context).values()):
            target_encoder = fit_target_encoder(context, admitted, frames[context.target])
            encodings.append((target_encoder, target))
        for fitted, item in encodings:
            spec = item.domain.spec
            encoded = fitted.transform(spec.dataset, item.features)
            gates += require_gates(EncodedRows(f"{context.id} / {spec}", fitted.columns(spec.dataset), encoded))
        record = record.model_copy(update={"gates": tuple(gates)})
        return Prepared(resolved, domains, record, encoder, target_encoder, vectors, stored)

    def _domain(self, spec: DomainSpec) -> PreparedDomain:
        if spec not in self._domains:
            self._domains[spec] = self._prepare_domain(spec)
        return self._domains[spec]

    def _prepare_domain(self, spec: DomainSpec) -> PreparedDomain:
        table = self.tables[spec.dataset]
        read = ReadDataset(self.study, spec, table.record)
        gates = require_gates(read)
        domain, rows = self._split(read, table)
        features, stored = table.take(rows), dump_rows(domain)
        trained_on = domain.partitions["reserve" if spec.side == "target" else "train"]
        record = self.recorded.get(spec.name) or DomainRecord(
            dataset=table.record,
            classes=spec.classes,
            rows=sha256(stored),
            partitions=domain.supports(),
            expectations=run_suite(suite_of(read), domain, features),
            shortcuts=shortcuts.scan(table, rows[trained_on.index]) if self.salt is None else (),
        )
        gates += require_gates(SplitDataset(read, domain, record, FORMAT))
        document, rows_file = domain_files(spec.name)
        return PreparedDomain(domain, record, features, {rows_file: stored, document: dump(record)}, gates)

    def _split(self, read: ReadDataset, table: CanonicalTable) -> tuple[Domain, Index]:
        """The domain, and the place in the table of each of its rows."""
        spec = read.spec
        ids, order = (table.ids, np.arange(len(table.ids))) if self.salt is None else salted(table.ids, self.salt)
        labels = relabel(table.labels[order], tuple(table.record.class_rows), spec.classes)
        times = None if table.times is None else table.times[order]
        try:
            parts = spec.partition(self.study, ids, labels, times, read.class_sizes)
        except InputError as error:
            raise InputError(f"{error} (read from {', '.join(file.name for file in table.record.files[:3])})") from None
        rows = np.concatenate(list(parts.values()))
        membership = np.repeat(np.arange(len(parts), dtype=np.int8), [len(part) for part in parts.values()])
        ranks = np.zeros(len(rows), np.int64)
        if spec.side == "target" and self.study.splits[spec.dataset].by_time and times is not None:
            ranks = np.unique(times[rows], return_inverse=True)[1].astype(np.int64)
        return Domain(spec, np.asarray(ids[rows]), labels[rows], ranks, membership), order[rows]


def require_gates(subject: object) -> list[Finding]:
    """The rules' results. Before a run, a failure is bad input: nothing is run, and no evidence is written."""
    findings = walk(subject)
    for finding in findings:
        if finding.status == "fail":
            cause = f"gate {finding.check} expected {finding.expected}, and found {finding.found}"
            raise InputError(f"{finding.where}: {cause}")
    return findings

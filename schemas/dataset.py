"""A data set's manifest, and the record of what was read."""

from typing import Literal

from schemas.model import Digest, Identifier, Model

Kind = Literal["numeric", "categorical"]


class Exclusion(Model):
    """A raw column that no model may see."""

    reason: str
    derives: tuple[str, ...] = ()  # the only features that may be derived from it


class Dataset(Model):
    """How one data set is recognised, labelled and mapped to features."""

    title: str
    citation: str = ""
    labels: dict[str, str]  # raw label -> class
    dropped: dict[str, str] = {}  # raw label -> why

    def kinds(self, release: str) -> dict[str, Kind] | None:
        """The features of a release, in order; None if there is no such release."""
        raise NotImplementedError

    def exclusions(self, release: str) -> dict[str, Exclusion]:
        """The excluded raw columns of a release."""
        raise NotImplementedError


class FeatureRecord(Model):
    kind: Kind
    columns: tuple[str, ...]  # the raw columns that it is computed from


class FileRecord(Model):
    name: str  # no folders
    sha256: Digest  # of the decompressed bytes
    rows: int
    published: bool  # matches a checksum in the manifest


class DatasetRecord(Model):
    """What was read. Only `files` and the counts of rows read and repeated depend on how the rows were saved."""

    name: Identifier
    release: str
    synthetic: bool
    files: tuple[FileRecord, ...]
    rows_read: int
    rows_repeated: int
    rows_dropped: dict[str, int]  # by raw label
    labels: dict[str, str]  # the label map as applied: raw label seen -> class, spelt as in the manifest
    class_rows: dict[str, int]  # distinct rows kept
    features: dict[str, FeatureRecord]
    content: Digest  # over the sorted row identities

"""Pandera schemas for the frames of a partition."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import pandera.pandas as pa
from pandera.config import ValidationDepth, config_context

NOT_EMPTY = pa.Check(lambda frame: len(frame) > 0, error="has rows")


def label_schema(classes: int | None) -> pa.DataFrameSchema:
    """Every row has one of the classes or, in a pool without labels, none."""
    allowed = pa.Check.in_range(0, classes - 1) if classes else pa.Check.equal_to(-1)
    return pa.DataFrameSchema({"label": pa.Column(np.int16, allowed)}, strict=True)


def encoded_schema(columns: Sequence[str]) -> pa.DataFrameSchema:
    """Exactly these columns in this order, and only finite float32 in them."""
    finite = pa.Check(lambda frame: bool(np.isfinite(frame.to_numpy()).all()), error="finite values")
    typed = {name: pa.Column(np.float32, nullable=True) for name in columns}
    return pa.DataFrameSchema(typed, checks=[NOT_EMPTY, finite], strict=True, ordered=True)


def violation(schema: pa.DataFrameSchema, frame: pd.DataFrame) -> str | None:
    """How `frame` breaks `schema`. The environment can switch Pandera's checks off, so they are forced on."""
    with config_context(validation_enabled=True, validation_depth=ValidationDepth.SCHEMA_AND_DATA):
        try:
            schema.validate(frame, lazy=True, inplace=True)
        except pa.errors.SchemaErrors as errors:
            cases = errors.failure_cases
            return f"{len(cases):,} case(s) failing {cases['check'].iloc[0]}, such as {cases['failure_case'].iloc[0]}"
    return None

"""Which rows a net of the split recipe has seen, so that no bound counts them."""

import base64
from typing import Annotated

import numpy as np
from pydantic import Field, model_validator

from seqcert._core.arrays import Array
from seqcert._core.files import Record


class FittedRows(Record):
    data: str  # the fingerprint of all the rows
    split: str  # how the design chose among them
    count: Annotated[int, Field(ge=1)]  # of all the rows
    bits: str  # one for each row, in base64

    @classmethod
    def of(cls, seen: Array, data: str, split: str) -> "FittedRows":
        bits = base64.b64encode(np.packbits(seen).tobytes()).decode()
        return cls(data=data, split=split, count=len(seen), bits=bits)

    @model_validator(mode="after")
    def _one_bit_a_row(self) -> "FittedRows":
        if len(base64.b64decode(self.bits)) != (self.count + 7) // 8 or not self.mask.any():
            raise ValueError("there must be one bit for each row, and a row that was fitted")
        return self

    @property
    def mask(self) -> Array:
        packed = np.frombuffer(base64.b64decode(self.bits), np.uint8)
        return np.unpackbits(packed, count=self.count).astype(bool)

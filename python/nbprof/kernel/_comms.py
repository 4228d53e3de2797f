"""Connects the `comm` package, on which widgets stand, to the wire."""

from typing import Any

import comm
from comm.base_comm import BaseComm

from nbprof.kernel import _wire
from nbprof.kernel._patches import StandIn


class Comm(BaseComm, StandIn):
    def publish_msg(
        self, msg_type: str, data: Any = None, metadata: Any = None, buffers: Any = None, **keys: Any
    ) -> None:
        _wire.publish(
            msg_type, {"data": {} if data is None else data, "comm_id": self.comm_id, **keys}, metadata, buffers
        )


def install(kernel: object) -> None:
    Comm.kernel = kernel  # type: ignore[attr-defined]
    comm.create_comm = Comm

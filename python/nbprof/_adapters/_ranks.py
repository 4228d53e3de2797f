"""Which rank of a job this process is."""

import os
import sys
from typing import NamedTuple

# The variables that hold the rank and the world size, for torchrun, Open MPI, MPICH, MVAPICH, PMIx and Slurm.
# A launcher that runs under another one comes first.
_LAUNCHERS = (
    ("RANK", "WORLD_SIZE"),
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMIX_RANK", "SLURM_NTASKS"),
    ("SLURM_PROCID", "SLURM_NTASKS"),
)


class JobRank(NamedTuple):
    rank: int
    world_size: int | None
    """None where the launcher does not say."""


def _variable(name: str) -> int | None:
    text = os.environ.get(name, "").strip()
    return int(text) if text.isdecimal() and len(text) < 10 else None


def _from_torch() -> JobRank | None:
    distributed = sys.modules.get("torch.distributed")
    if distributed and getattr(distributed, "is_initialized", bool)():
        return JobRank(distributed.get_rank(), distributed.get_world_size())
    return None


def _from_launcher() -> JobRank | None:
    for rank_name, size_name in _LAUNCHERS:
        if (rank := _variable(rank_name)) is not None:
            return JobRank(rank, _variable(size_name))
    return None


def _from_engine() -> JobRank | None:
    shell = sys.modules["IPython"].get_ipython() if "ipyparallel" in sys.modules and "IPython" in sys.modules else None
    engine_id = getattr(getattr(shell, "kernel", None), "engine_id", -1)
    return JobRank(engine_id, None) if engine_id >= 0 else None


def current() -> JobRank:
    return _from_torch() or _from_launcher() or _from_engine() or JobRank(0, 1)

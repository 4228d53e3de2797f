"""--memory on a GPU, against torch's own counts."""

from measuring import line

import nbprof

MIB = 2**20


def test_tensors(torch):
    torch.empty(256 * MIB, dtype=torch.uint8, device="cuda")  # fills the cache
    before = torch.cuda.memory_allocated()
    with nbprof.line_profile(memory=True, quiet=True) as profile:
        kept = torch.empty(64 * MIB, dtype=torch.uint8, device="cuda")
        torch.empty(32 * MIB, dtype=torch.uint8, device="cuda")
    first, second = line(profile, "kept ="), line(profile, "torch.empty")
    assert first.device_retained_bytes == len(kept) == torch.cuda.memory_allocated() - before, profile.notes
    assert (second.device_peak_bytes, second.device_retained_bytes) == (32 * MIB, 0)


def test_cuda_malloc(torch, monkeypatch):
    """Without its cache, torch calls cudaMalloc and cudaFree for each tensor."""
    monkeypatch.setenv("PYTORCH_NO_CUDA_MEMORY_CACHING", "1")
    torch.empty(16, device="cuda")
    with nbprof.line_profile(memory=True, quiet=True) as profile:
        torch.empty(32 * MIB, dtype=torch.uint8, device="cuda")
    row = line(profile, "torch.empty")
    assert (row.device_peak_bytes, row.device_retained_bytes) == (32 * MIB, 0), profile.notes

"""Device memory under --memory, against doubles of CUDA and of torch's caching allocator."""

import os
import subprocess

from device import doubles
from device.reading import by_line, notes


def test_the_drivers_allocations(alone):
    alone.run("""%%line_profile --memory
cuda.allocate(256, 5000)
cuda.allocate_async(512, 700); cuda.release(512)
cuda.allocate_rows(1024, 500, 10)
cuda.allocate(2048, 2_000_000_000)  # fails
for _ in range(3): cuda.allocate(4096, 90); cuda.release(4096)""")
    assert by_line(alone, "device_peak_bytes") == {2: 5000, 3: 700, 4: 5120, 6: 90}
    assert by_line(alone, "device_retained_bytes") == {2: 5000, 4: 5120}


def test_beside_another_subscriber_a_note_says_what_is_missing(subscribed_kernel):
    subscribed_kernel.run("%%line_profile --memory\ncuda.allocate(256, 5000)")
    assert "only torch's tensors were counted" in notes(subscribed_kernel)


def test_tensors_count_and_the_cache_behind_them_does_not(built_double, tmp_path):
    compiler = [os.environ.get("CC", "cc"), "-shared", "-fPIC", doubles.SOURCES / "torch_cache.c"]
    subprocess.run([*compiler, "-o", tmp_path / "libc10.so"], check=True)
    subprocess.run([*compiler, "-DCACHE", tmp_path / "libc10.so", "-o", tmp_path / "libc10_cuda.so"], check=True)
    source = f"""
cache = ctypes.CDLL({str(tmp_path / "libc10_cuda.so")!r})
cuda.synchronize()
with nbprof.line_profile(memory=True, quiet=True) as profile:
    cuda.allocate(4096, 2000); cache.hand_out(4096, 500, 1)
    cache.hand_out(4608, 300, 1); cache.hand_out(4608, -300, 1)
    cache.hand_out(64, 900, 0)
print([(row.device_peak_bytes, row.device_retained_bytes) for row in profile.lines if row.hits][-3:])
assert variable(cache, "report_count").value == 4
"""
    assert doubles.run_with(built_double(13), source).strip() == "[(2000, 500), (300, 0), (0, 0)]"

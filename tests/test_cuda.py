"""The CUDA path without a GPU. This file reruns itself under Numba's simulator."""

import json
import os
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from hocsearch.cuda import parity
from hocsearch.cuda.probe import Card
from hocsearch.errors import InputError
from hocsearch.kernels import device
from hocsearch.kernels.device import Cpu, open_device
from hocsearch.kernels.pixels import ViewArrays
from hocsearch.pipeline import gpu
from hocsearch.shapegf.train import train

needs_extra = pytest.mark.skipif(not find_spec("numba_cuda"), reason="the cuda extra is missing")
SHARED_BYTES = 48 * 1024


def shared_array(self, shape, dtype):
    """The simulator's own has a race, which now and then gives two threads different arrays."""
    caller = sys._getframe(1)
    return self._allocations.setdefault((caller.f_code, caller.f_lineno), np.empty(shape, dtype))


def simulate():
    from numba.cuda.simulator.kernelapi import FakeCUDAShared

    from hocsearch.cuda import device as cuda_device
    from hocsearch.cuda.models import size_of

    sys.setswitchinterval(1e-4)  # The simulator's barriers spin.
    FakeCUDAShared.array = shared_array

    class Cramped(cuda_device.Cuda):
        """Only the first shard fits, and the others' models visit one at a time."""

        def hold_models(self, shards):
            cuda_device.RESERVE, cuda_device.MOST_BLOCKS = 0, 3
            cuda_device.free_memory = lambda: size_of(shards[0])
            held = super().hold_models(shards)
            assert held.resident_models == 1
            return held

    roomy = parity.results(cuda_device.Cuda(), 1)
    cramped = Cramped()
    with ThreadPoolExecutor(2) as threads:
        split = list(threads.map(parity.results, [cramped] * 2, [1] * 2))
    json.dump([{k: v.tolist() for k, v in run.items()} for run in (roomy, *split)], sys.stdout)


@pytest.fixture(scope="module")
def simulated():
    environment = os.environ | {"NUMBA_ENABLE_CUDASIM": "1"}
    return json.loads(subprocess.check_output([sys.executable, __file__], env=environment))


@needs_extra
def test_every_kernel_matches_the_cpu(simulated):
    from hocsearch.cuda.device import KERNELS

    expected = parity.results(Cpu(), 1)
    assert set(expected) == set(KERNELS)
    for kernel, values in expected.items():
        scale = np.abs(values).max(axis=(0, 1))
        np.testing.assert_allclose(simulated[0][kernel] / scale, values / scale, atol=1e-4, rtol=0)
    pixels = expected["view_sums"][..., 2].sum(axis=0)
    assert (
        pixels[0] > 0 and pixels[1] > 0 and pixels[2] == 0
    )  # whole, cut by the near plane, unseen


@needs_extra
def test_memory_batches_and_threads_change_no_bit(simulated):
    assert simulated[0] == simulated[1] == simulated[2]


class Signatures(Cpu):
    def run(self, kernel, models, chosen, poses, arguments, shape):
        candidates, out = np.zeros((1, 4, 4), np.float32), np.zeros(1, np.float32)
        return tuple(map(numba.typeof, (models[0][0], candidates, *arguments, out)))


@needs_extra
@pytest.mark.parametrize("capability", [(7, 5), (9, 0)])
def test_every_kernel_compiles(capability, monkeypatch, tmp_path):
    from numba import cuda

    from hocsearch.cuda.device import KERNELS

    card = SimpleNamespace(compute_capability=capability)
    monkeypatch.setattr("numba.cuda.dispatcher.get_current_device", lambda: card)
    for name, signature in parity.results(Signatures(), 1).items():
        function, threads = KERNELS[name]
        ptx, _ = cuda.compile_ptx(function.py_func, signature, cc=capability, launch_bounds=threads)
        assert ".f64" not in ptx
        assert not re.search(r"\b(call|\.local|ld\.local|(atom|red)\.\S*f32)\b", ptx)
        assert sum(map(int, re.findall(r"\.shared .*\[(\d+)\];", ptx))) <= SHARED_BYTES
        if shutil.which("ptxas"):
            (tmp_path / "kernel.ptx").write_text(ptx)
            command = ["ptxas", "-v", "-arch=sm_{}{}".format(*capability), "kernel.ptx"]
            log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr
            print(name, capability, *re.findall(r"\d+ registers|\d+ bytes spill stores", log))


@needs_extra
def test_views_wider_than_a_band_are_refused():
    from hocsearch.cuda.device import Cuda

    with pytest.raises(InputError, match=r"objects\.pixels"):
        Cuda().hold(ViewArrays(None, None, None, None, 4000))


@pytest.mark.parametrize("card", [None, Card("Titan V", 12_000, "it is too old")])
def test_without_a_usable_card_auto_takes_the_cpu_and_cuda_stops(card, monkeypatch, capsys):
    monkeypatch.setattr(device, "find_card", lambda: card)
    assert open_device("auto", 1).name == "cpu"
    assert capsys.readouterr().err == ("Not using the Titan V: it is too old.\n" if card else "")
    with pytest.raises(InputError, match="too old" if card else "no NVIDIA GPU"):
        open_device("cuda", 1)


@needs_extra
@pytest.mark.parametrize("factor", [1, 1.02, np.nan])
def test_auto_stops_if_the_gpu_differs(factor, monkeypatch):
    class Suspect(Cpu):
        name = "cuda"

        def run(self, kernel, *rest):
            return super().run(kernel, *rest) * (factor if kernel == "distance_sums" else 1)

    monkeypatch.setattr(device, "find_card", lambda: Card("H100", 80_000, None))
    monkeypatch.setattr("hocsearch.cuda.device.Cuda", Suspect)
    assert open_device("cpu", 1).name == "cpu"
    if factor == 1:
        assert open_device("auto", 1).name == "cuda"
    else:
        with pytest.raises(InputError, match=r"differ on a small test case \(distance_sums"):
            open_device("auto", 1)


def test_the_cpu_path_does_not_import_numba_cuda():
    program = "import sys, hocsearch.search.scene; sys.exit('numba.cuda' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)


def test_training_on_cuda_needs_a_gpu(monkeypatch, tmp_path):
    monkeypatch.setattr("torch.cuda.is_available", lambda: False)
    sizes = ("steps", "batch", "points", "latent", "decoder_blocks", "decoder_width", "threads")
    settings = dict.fromkeys(sizes, 2) | {"learning_rate": 0.1, "seed": 0, "device": "cuda"}
    with pytest.raises(InputError, match="finds no GPU"):
        train({"categories": {"bed": {"models": 1}}}, tmp_path / "encoder.pt", **settings)


@pytest.mark.parametrize(
    ("megabytes", "name", "is_local", "at_once", "cards"),
    [
        (8_000, "auto", True, 1, 1),
        (80_000, "auto", True, 12, 1),
        (80_000, "cpu", True, 312, 0),
        (None, "auto", True, 312, 0),
        (80_000, "auto", False, 312, 0),  # A login node's card says nothing of the cluster's.
        (None, "cuda", False, 312, 1),
    ],
)
def test_scenes_share_a_card_as_far_as_it_holds_them(
    megabytes, name, is_local, at_once, cards, monkeypatch
):
    monkeypatch.setattr(gpu, "find_card", lambda: megabytes and Card("card", megabytes, None))
    limits = {}
    workflow = SimpleNamespace(
        local_exec=is_local,
        global_resources=limits,
        register_resource=lambda key, value: limits.update({key: SimpleNamespace(value=value)}),
    )
    plan = SimpleNamespace(
        settings=SimpleNamespace(device=name),
        run=SimpleNamespace(generate=None),
        models=range(32_535),
        scenes=range(312),
    )
    shares = gpu.GpuShares(workflow)
    assert (shares.scenes_at_once(plan), shares.cards(plan)) == (at_once, cards)


if __name__ == "__main__":
    simulate()

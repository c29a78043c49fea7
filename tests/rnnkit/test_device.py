import numpy as np
import pytest
import torch

from rnnkit import InputError
from rnnkit.device import accelerator, choose_device, cpu_threads, split_on_oom, training_dtype


@pytest.fixture
def hardware(monkeypatch):
    def install(cuda=0, mps=False):
        monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda > 0)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cuda)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)

    return install


@pytest.mark.parametrize(
    ("cuda", "mps", "chosen"), [(1, True, "cuda"), (0, True, "mps"), (0, False, "cpu")]
)
def test_auto_takes_the_best_there_is(hardware, cuda, mps, chosen):
    hardware(cuda, mps)
    assert choose_device().type == chosen


@pytest.mark.parametrize("request_", ["mps", "cuda:1", "cuda:", "tpu"])
def test_a_request_that_cannot_be_met_is_refused(hardware, request_):
    hardware(cuda=1)
    with pytest.raises(InputError, match=request_):
        choose_device(request_)


def test_auto_keeps_small_jobs_on_the_cpu(hardware):
    hardware(cuda=1)
    assert accelerator("auto", large_job=False) is None
    assert (
        accelerator("auto", large_job=True)
        == accelerator("cuda", large_job=False)
        == torch.device("cuda")
    )


@pytest.mark.parametrize(
    ("native", "cell", "dtype"),
    [(True, "lstm", torch.bfloat16), (True, "gru", None), (False, "lstm", None)],
)
def test_bfloat16_only_where_it_gains(monkeypatch, native, cell, dtype):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": native})
    assert training_dtype(torch.device("cpu"), cell) is dtype


def test_a_batch_is_halved_until_it_fits():
    def work(rows, room):
        if len(rows) > room:
            raise torch.OutOfMemoryError
        return rows

    parts = split_on_oom(lambda rows: work(rows, 3), np.arange(10))
    assert np.concatenate(parts).tolist() == list(range(10))
    with pytest.raises(InputError, match="ran out of memory"):
        split_on_oom(lambda rows: work(rows, 0), np.arange(10))


def test_threads_keep_within_a_containers_limit(monkeypatch):
    asked = []
    monkeypatch.setattr("joblib.cpu_count", lambda: 1)  # joblib reads the cgroup's quota
    monkeypatch.setattr(torch, "get_num_threads", lambda: 64)
    monkeypatch.setattr(torch, "set_num_threads", asked.append)
    cpu_threads.cache_clear()
    choose_device()
    cpu_threads.cache_clear()
    assert asked == [1]

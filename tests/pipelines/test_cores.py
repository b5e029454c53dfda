import multiprocessing
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from pc_enhance.pipelines.cores import even_share, on_cores, on_one_core


@pytest.fixture(autouse=True)
def three_threads():
    before = torch.get_num_threads()
    torch.set_num_threads(3)
    yield
    torch.set_num_threads(before)


def state(task):
    return task, torch.get_num_threads(), torch.is_grad_enabled()


def test_tasks_run_single_threaded_and_nobody_elses_count_changes():
    assert on_cores(state, range(7)) == [(task, 1, False) for task in range(7)]
    assert torch.get_num_threads() == 3
    with ThreadPoolExecutor(1) as other:
        assert other.submit(torch.get_num_threads).result() == 3


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_process_gets_threads_of_its_own():
    on_cores(abs, [-1])
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(on_cores, (abs, [-2, 3])).get(30) == [2, 3]


@pytest.mark.parametrize(("rows", "share"), [(1, 1024), (24_576, 8192), (24_577, 5120)])
def test_even_share(rows, share):
    assert even_share(rows, 8192, 1024) == share


def test_a_task_can_share_out_work_of_its_own():
    together = threading.Barrier(3, timeout=10)

    def meet(task):
        if threading.current_thread() not in met:
            met.append(threading.current_thread())
            together.wait()
        return task, torch.get_num_threads()

    met = []
    assert on_one_core(on_cores, meet, range(9)) == [(task, 1) for task in range(9)]
    assert on_cores(lambda n: sum(on_cores(abs, range(n))), [3, 4, 5, 6]) == [3, 6, 10, 15]

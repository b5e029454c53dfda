import pytest
import torch

from pc_enhance.backends.buckets import in_buckets, padded_count


@pytest.mark.parametrize(
    ("rows", "batches"), [(1, [2]), (2, [2]), (3, [8]), (8, [8]), (9, [8, 2]), (21, [8, 8, 8])]
)
def test_batches_are_split_and_padded_to_buckets(rows, batches):
    seen = []

    def function(a, b):
        seen.append(len(a))
        return a + b[:, 0], b

    a, b = torch.arange(rows), torch.arange(2 * rows).view(rows, 2)
    total, same = in_buckets(function, (a, b), (2, 8))
    assert seen == batches
    assert torch.equal(total[:rows], a + b[:, 0]) and torch.equal(same[:rows], b)


def test_point_counts_round_up_a_little_to_few_sizes():
    counts = range(4096, 300_000, 97)
    assert all(count <= padded_count(count) < 1.25 * count for count in counts)
    assert len(set(map(padded_count, counts))) <= 26
    assert padded_count(0) == padded_count(4096) == 4096

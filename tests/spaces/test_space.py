import numpy as np
import pytest

import fastiea as fi

LABELS = {"color": ["red", "é🎨"], "any": [None, True, 1, 2.5, [1, "a"], {"k": [0]}], "n": 3}


def test_labels_of_every_json_type_round_trip(random):
    space = fi.Space(LABELS, chromosomes=2)
    designs = random.integers(space.alleles, size=(40, *space.shape))
    assert (space.shape, space.size) == ((2, 3), 36**2)
    assert space.decode([1, 4, 2]) == {"color": "é🎨", "any": [1, "a"], "n": 2}
    assert np.array_equal(space.encode(space.decode(designs)), designs)
    assert fi.Space.from_json(space.to_json()) == space != fi.Space(LABELS)


def test_true_is_not_one_but_one_point_zero_is():
    space = fi.Space({"g": [True, 1]})
    assert [space.encode({"g": label})[0] for label in (True, 1, 1.0, np.int8(1))] == [0, 1, 1, 1]


def test_callers_cannot_change_a_space_through_its_labels():
    labels = [[1], [2]]
    space = fi.Space({"g": labels})
    labels[0].append(0)
    space.decode([0])["g"].append(0)
    space.alleles[0] = 9
    assert (space.decode([0]), space.size) == ({"g": [1]}, 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: fi.Space([]), ValueError, "genes is empty"),
        (lambda: fi.Space({}), ValueError, "genes is empty"),
        (lambda: fi.Space([3, 0]), ValueError, r"genes\[1\] is 0"),
        (lambda: fi.Space([2**21]), ValueError, "at most 1048576"),
        (lambda: fi.Space([3], chromosomes=0), ValueError, "chromosomes"),
        (lambda: fi.Space([3], chromosomes=10**9), ValueError, "at most"),
        (lambda: fi.Space({"g": []}), ValueError, "labels of gene 'g'"),
        (lambda: fi.Space({"g": "abc"}), TypeError, "list of labels"),
        (lambda: fi.Space({"g": ["a", "a"]}), ValueError, "twice"),
        (lambda: fi.Space({"g": [object()]}), TypeError, "JSON"),
        (lambda: fi.Space({"g": [np.nan]}), ValueError, "JSON"),
        (lambda: fi.Space({1: ["a"]}), TypeError, "name"),
        (lambda: fi.Space([3]).decode([3]), ValueError, "out of range"),
        (lambda: fi.Space([3]).encode({"gene0": 3}), ValueError, "no label 3"),
        (lambda: fi.Space(LABELS).encode({"color": "red"}), ValueError, "must name the genes"),
    ],
)
def test_bad_input(call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_too_many_genes_are_refused_before_any_is_read():
    with pytest.raises(ValueError, match="at most 1,048,576 genes"):
        fi.Space(np.broadcast_to(2, 10**12))


def test_encoding_looks_a_label_up_without_passing_the_others():
    compared = []

    class Label(str):
        __hash__ = str.__hash__

        def __eq__(self, other):
            compared.append(other)
            return str.__eq__(self, other)

    space = fi.Space({"word": [f"w{k}" for k in range(10_000)]})
    assert space.encode({"word": Label("w9999")}).tolist() == [9999]
    assert len(compared) < 5

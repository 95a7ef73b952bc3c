import numpy as np
import pytest
from numpy.testing import assert_array_equal

from support.paths import SAMPLES_DIR
from tercel.keras_lite import Data_reader

pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def folder(tmp_path):
    for name, text in {
        "walk": "5, 6\n",
        "跑.v2.txt": "7,8",
        "idle.txt": "1,2\n3,4\n",
        ".hidden": "x",
    }.items():
        (tmp_path / name).write_text(text)
    return tmp_path


def test_labels_are_sorted_and_one_hot(folder):
    reader = Data_reader(str(folder))
    data, labels = reader.read(shuffle=False)
    assert reader.label_name == ["idle", "walk", "跑.v2"]
    assert_array_equal(data, np.arange(1.0, 9).reshape(4, 2), strict=True)
    assert_array_equal(labels, np.eye(3, dtype=np.float32)[[0, 0, 1, 2]], strict=True)
    data -= 1  # Scripts normalise in place.


def test_given_labels_order_and_filter(folder):
    (folder / "old").mkdir()
    (folder / "walk.csv").write_text("9,9")
    with pytest.warns(UserWarning, match="old: skipped|v2.txt: skipped") as caught:
        _, labels = Data_reader(folder, "binary", ["walk", "idle"]).read(shuffle=False)
    assert len(caught) == 2
    assert_array_equal(labels, np.array([1, 1, 0, 0]), strict=True)


def test_an_empty_file_keeps_its_column(folder):
    (folder / "跑.v2.txt").write_text("")
    with pytest.warns(UserWarning, match="no good rows"):
        assert Data_reader(folder).read()[1].shape == (3, 3)


def test_mistakes_show_at_once(folder):
    with pytest.raises(ValueError, match="mode must be"):
        Data_reader(folder, "binery")
    for labels in [None, ["idle", "walk", "跑.v2"]]:
        with pytest.raises(ValueError, match="two labels"):
            Data_reader(folder, "binary", labels)
    for maxlen in (0, 2**70):
        with pytest.raises(ValueError, match="maxlen is"):
            Data_reader(folder).read(maxlen)
    with pytest.raises(FileNotFoundError):
        Data_reader(folder / "absent")
    with pytest.raises(ValueError, match="mode='regression'"):
        Data_reader(folder / "walk")


def test_a_seed_gives_the_legacy_order_and_leaves_the_global_generator(tmp_path):
    (tmp_path / "data.txt").write_text("".join(f"{i} {-i},1\n" for i in range(50)))
    order = np.arange(50)
    np.random.seed(12)
    np.random.shuffle(order)
    np.random.seed(3)
    data, targets = Data_reader(tmp_path / "data.txt", "regression").read(random_seed=12)
    assert_array_equal(data, order[:, None])
    assert_array_equal(targets, np.stack([-order, np.ones(50)], axis=1), strict=True)
    assert np.random.random() == np.random.RandomState(3).random()


def test_maxlen_keeps_fractions(tmp_path):
    (tmp_path / "a.txt").write_text("0.9,-1.7\n1,2,3,4\n")
    assert Data_reader(tmp_path).read(3, shuffle=False)[0].tolist() == [[0, 0.9, -1.7], [1, 2, 3]]
    with pytest.raises(ValueError, match=r"a\.txt:1: the row has 2 features.*maxlen"):
        Data_reader(tmp_path).read()


@pytest.mark.parametrize("line", [b"1\xff2,3", b"1_0,2", b"nan,1", b"7"])
def test_a_bad_line_is_skipped_with_a_warning(tmp_path, line):
    (tmp_path / "a.txt").write_bytes(b"1,2\n\n" + line + b"\n3,4\n")
    with pytest.warns(UserWarning, match=r"a\.txt:3: "):
        assert Data_reader(tmp_path).read(shuffle=False)[0].tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(
    ("saved", "named"),
    [("utf-16", "utf-8"), ("utf-32", "utf-8"), ("utf-8-sig",) * 2, ("utf_16_be",) * 2, ("cp950",) * 2],
)
def test_encodings(tmp_path, saved, named):
    rows = np.arange(20000).reshape(-1, 2)  # More than one block.
    (tmp_path / "a.txt").write_text("溫度,濕度\n" + "".join(f"{a},{b}\r\n" for a, b in rows), encoding=saved)
    with pytest.warns(UserWarning, match="a.txt:1: skipped as a header or title: '溫度,濕度'"):
        assert_array_equal(Data_reader(tmp_path).read(shuffle=False, encoding=named)[0], rows)


@pytest.mark.skipif(not SAMPLES_DIR.is_dir(), reason="the public samples are missing")
def test_real_data_sets_match_numpy():
    root = SAMPLES_DIR / "keras-lite"
    folders, files = list(root.glob("*/data")), [*root.glob("*/data.txt"), *root.glob("datasets/*")]
    assert folders
    assert files
    for path in folders:
        expected = np.vstack([np.loadtxt(file, delimiter=",") for file in sorted(path.iterdir())])
        assert_array_equal(Data_reader(path).read(shuffle=False)[0], expected)
    for path in files:
        expected = np.loadtxt(path.read_text().replace(",", " ").splitlines())
        assert_array_equal(np.hstack(Data_reader(path, "regression").read(shuffle=False)), expected)


def test_a_label_finds_its_file_in_either_unicode_form(tmp_path):
    (tmp_path / "cafe\u0301.txt").write_text("1,2")
    (tmp_path / "th\u00e9.txt").write_text("3,4")
    data, labels = Data_reader(tmp_path, "binary", ["the\u0301", "caf\u00e9"]).read(shuffle=False)
    assert (data.tolist(), labels.tolist()) == ([[1, 2], [3, 4]], [1, 0])

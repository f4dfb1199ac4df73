import json
import shutil

import pytest

from chat_capsule.model.runtime.bundle import CHECKED_FILES, DEFAULT_BUNDLE, MANIFEST, Bundle
from chat_capsule.model.runtime.errors import UserError
from chat_capsule.model.runtime.results import Utterance
from chat_capsule.model.runtime.scorer import Scorer


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(DEFAULT_BUNDLE, tmp_path / "bundle")


def edit(folder, change):
    manifest = json.loads((folder / MANIFEST).read_text())
    change(manifest)
    (folder / MANIFEST).write_text(json.dumps(manifest))


def test_the_shipped_bundle_is_small_and_names_no_machine():
    content = [path.read_bytes() for path in DEFAULT_BUNDLE.iterdir()]
    assert sum(map(len, content)) < 50e6
    assert not any(b"site-packages" in each for each in content)


@pytest.mark.parametrize("name", [MANIFEST, *CHECKED_FILES])
def test_a_missing_or_cut_off_file_is_named(copy, name):
    (copy / name).write_bytes((copy / name).read_bytes()[:-9])
    with pytest.raises(UserError, match=name):
        Bundle.load(copy)
    (copy / name).unlink()
    with pytest.raises(UserError, match=f"{name}: No such file"):
        Bundle.load(copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=2, new_field=1), "format 2 .* upgrade"),
        (lambda m: m["thresholds"].update(default=7), "thresholds.default"),
        (lambda m: m["network"]["labels"]["emotion"].reverse(), "emotion labels"),
        (lambda m: m["state"].update(dialog_cell=3), "refuses its graph"),
    ],
)
def test_a_bad_manifest_is_named(copy, change, cause):
    edit(copy, change)
    with pytest.raises(UserError, match=cause):
        Scorer(Bundle.load(copy))


def test_the_threshold_comes_from_the_bundle_and_leaves_state_valid(copy, shipped):
    edit(copy, lambda m: m["thresholds"].update(default=1e-12))
    eager = Scorer(Bundle.load(copy))
    calm = Utterance("customer", "Where can I download the invoice?")
    assert eager.step(eager.initial_state, calm)[1].flagged
    assert not shipped.step(shipped.initial_state, calm)[1].flagged
    assert eager.bundle.digest == shipped.bundle.digest

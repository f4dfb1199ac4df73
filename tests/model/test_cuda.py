import json

import onnxruntime
import pytest

from chat_capsule.model.runtime import sessions
from chat_capsule.model.runtime.bundle import GRAPHS, Bundle
from chat_capsule.model.runtime.errors import UserError
from chat_capsule.model.runtime.scorer import Scorer


@pytest.fixture(scope="module")
def automatic():
    return Scorer(Bundle.load(), "auto")


@pytest.fixture
def cuda(automatic):
    if automatic.device != "cuda":
        pytest.skip("ONNX Runtime's CUDA provider does not work on this machine")
    return automatic


def anger(scorer, conversations):
    return [score.anger for _, scores in scorer.score_all(conversations) for score in scores]


def test_asking_for_cuda_without_it_says_what_to_do(automatic):
    if automatic.device == "cuda":
        pytest.skip("this machine has CUDA")
    with pytest.raises(UserError, match=r"CUDA cannot be used .* CHAT_CAPSULE_DEVICE=cpu"):
        Scorer(automatic.bundle, "cuda")


def test_cuda_agrees_with_the_cpu(cuda, shipped, written_checks):
    pairs = zip(anger(cuda, written_checks), anger(shipped, written_checks), strict=True)
    gaps = [abs(on_gpu - on_cpu) for on_gpu, on_cpu in pairs]
    assert sum(gaps) / len(gaps) < 0.01


def test_cuda_scores_do_not_depend_on_batch_mates(cuda, chats):
    singly = [each for conversation in chats for each in anger(cuda, [conversation])]
    assert anger(cuda, chats) == pytest.approx(singly, abs=1e-4)


def test_only_shape_arithmetic_is_left_on_the_cpu(cuda, chats, tmp_path, monkeypatch):
    options = onnxruntime.SessionOptions()
    options.enable_profiling, options.profile_file_prefix = True, str(tmp_path / "profile")
    monkeypatch.setattr(onnxruntime, "SessionOptions", lambda: options)
    session = sessions.open_session(cuda.bundle.path / GRAPHS["cuda"], "cuda")
    monkeypatch.setattr(cuda._graph, "_session", session)
    anger(cuda, chats)
    (profile,) = tmp_path.glob(session.end_profiling().rpartition("/")[2])
    nodes = [each["args"] for each in json.loads(profile.read_text()) if each["cat"] == "Node"]
    on_cpu = [node for node in nodes if node.get("provider") == "CPUExecutionProvider"]
    assert any(node.get("provider") == "CUDAExecutionProvider" for node in nodes)
    assert [node["op_name"] for node in on_cpu if int(node["output_size"]) > 32] == []

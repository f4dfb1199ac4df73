import pytest

from chat_capsule.model.runtime.bundle import Bundle
from chat_capsule.model.runtime.conversations import read_conversations
from chat_capsule.model.runtime.scorer import Scorer
from tests.support import OWN_DATA


@pytest.fixture(scope="session")
def shipped():
    return Scorer(Bundle.load())


@pytest.fixture(scope="session")
def written_checks():
    paths = sorted((OWN_DATA / "checks").glob("*.jsonl"))
    return [conversation for path in paths for conversation in read_conversations(path)]


@pytest.fixture(scope="session")
def chats():
    return list(read_conversations(OWN_DATA / "train" / "written-chats.jsonl"))[:40]

import pytest
import torch

from chat_capsule.model.capsule import ChatCapsule, Rectifier
from chat_capsule.model.runtime.labels import LABELS
from chat_capsule.model.runtime.network_config import CapsuleConfig, EncoderConfig, NetworkConfig

TURNS = 6


@pytest.fixture(params=[0, 2], ids=["static", "transformer"])
def network(request):
    torch.manual_seed(0)
    encoder = EncoderConfig(
        vocabulary_size=50, width=16, layers=request.param, attention_heads=2, feed_forward=32
    )
    config = NetworkConfig(encoder=encoder, capsule=CapsuleConfig(), labels=LABELS)
    return ChatCapsule(config).eval().requires_grad_(False)


@pytest.fixture
def dialog():
    token_ids = torch.randint(50, (TURNS, 9), generator=torch.Generator().manual_seed(1))
    return [token_ids, torch.tensor([9, 2, 5, 7, 3, 4]), torch.tensor([0, 1, 0, 0, 1, 0])]


def whole(network, dialog):
    return network(network.read(*dialog), torch.ones(1, TURNS, dtype=torch.bool))


def test_steps_without_padding_give_the_whole_dialog_result(network, dialog):
    expected, state = whole(network, dialog), network.initial_state(1)
    for turn, (token_ids, length, speaker) in enumerate(zip(*dialog, strict=True)):
        reading = network.read(token_ids[None, :length], length[None], speaker[None])
        logits, state = network.step(reading, state)
        for head in LABELS:
            torch.testing.assert_close(logits[head][0], expected[head][turn])


def test_a_turn_changes_later_results_and_no_earlier_ones(network, dialog):
    before = whole(network, dialog)
    dialog[0][3] = 7
    after = whole(network, dialog)
    for head in LABELS:
        torch.testing.assert_close(after[head][:3], before[head][:3])
        assert not torch.equal(after[head][4], before[head][4])


def test_dialogs_of_different_lengths_share_a_batch_unharmed(network, dialog):
    present = torch.tensor([[True, True, False, False], [True, True, True, True]])
    together = network(network.read(*dialog), present)
    second = network(network.read(*(each[2:] for each in dialog)), present[1:])
    torch.testing.assert_close(together["curve"][2:], second["curve"])


def test_speaker_and_true_intent_condition_a_turn(network, dialog):
    token_ids, lengths, speakers = dialog
    plain = network.read(*dialog).r_u
    assert not torch.allclose(network.read(token_ids, lengths, 1 - speakers).r_u, plain)
    assert not torch.allclose(network.read(*dialog, intents=speakers).r_u, plain)


def test_the_rectifier_scales_each_embedding_by_its_cosine():
    rectifier = Rectifier(2, 2).requires_grad_(False)
    rectifier.to_condition.weight.copy_(torch.eye(2))
    word, v_o, v_e = torch.tensor([[[3.0, 4.0]], [[2.0, 0.0]], [[0.0, -5.0]]])
    expected = torch.tensor([[[3, 4, 2 * 0.6, 0, 0, -5 * -0.8]]])
    torch.testing.assert_close(rectifier(word[None], v_o, v_e), expected)

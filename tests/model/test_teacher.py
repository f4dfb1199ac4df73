import pytest
import torch

from chat_capsule.model.corpora import Corpus
from chat_capsule.model.runtime.conversations import Conversation
from chat_capsule.model.runtime.errors import UserError
from chat_capsule.model.runtime.labels import EMOTIONS
from chat_capsule.model.train import Run
from chat_capsule.model.training.checkpoint import Checkpoint
from chat_capsule.model.training.examples import Example
from chat_capsule.model.training.learner import Learner
from chat_capsule.model.training.lessons import take_lessons
from chat_capsule.model.training.recipe import CorpusRecipe, Recipe, Stage
from chat_capsule.model.training.teacher import fit_teacher
from tests.model.tiny_encoder import save_encoder
from tests.training_helpers import STATIC_RECIPE

TEXTS = {"anger": "useless people", "happiness": "lovely work", "worry": "will it arrive"}


def corpus(name, labelled, **recipe):
    conversations = [
        Conversation(
            id=number,
            turns=[{"speaker": "customer", "text": f"{text} {number}", "emotion": label}],
        )
        for number in range(300)
        for emotion, text in TEXTS.items()
        for label in [emotion if labelled else None]
    ]
    return Corpus(name, CorpusRecipe(**recipe), conversations, [])


@pytest.fixture
def stage(shipped, tmp_path):
    save_encoder(tmp_path, shipped.tokenizer.model)
    sizes = {"word_size": 16, "condition_size": 8, "utterance_size": 16, "dialog_size": 16}
    return Stage(
        start=str(tmp_path),
        epochs=5,
        batch_tokens=256,
        frozen_layers=1,
        capsule_rate=1e-2,
        capsule=sizes,
    )


def test_a_student_that_sees_no_label_learns_what_its_teacher_knows(stage, tmp_path):
    (tmp_path / "recipe.toml").write_text(STATIC_RECIPE.replace("epochs = 1", "epochs = 4"))
    recipe = Recipe.load(tmp_path / "recipe.toml").model_copy(update={"teacher": stage})
    corpora = [corpus("labelled", True, repeats=1e-9), corpus("unlabelled", False)]
    run = Run(corpora, recipe, tmp_path / "run")
    run.train()
    student = Learner(Checkpoint.load(run.folder).network, 0).eval()
    for emotion, text in TEXTS.items():
        (batch,) = run.batcher.batches([[Example("customer", f"{text} 1000", {})]])
        assert EMOTIONS[student(batch).logits["emotion"].argmax()] == emotion


def test_the_teacher_reads_only_what_it_has_not_read(stage, tmp_path):
    teacher = fit_teacher(stage, [corpus("labelled", True)], tmp_path / "teacher.pt", 0)
    first = take_lessons(["one", "a much longer one"], lambda: teacher, tmp_path / "lessons")
    again = take_lessons(["a much longer one"], pytest.fail, tmp_path / "lessons")
    more = take_lessons(["one", "two", "two"], lambda: teacher, tmp_path / "lessons")
    assert torch.load(tmp_path / "lessons" / "00001.pt")["texts"] == ["two"]
    for text, lesson in first.items():
        for later in (again, more):
            assert (later[text].logits["emotion"] == lesson.logits["emotion"]).all()


def test_frozen_layers_are_neither_trained_nor_saved(stage, tmp_path):
    corpora = [corpus("labelled", True)]
    trained, _ = fit_teacher(stage, corpora, tmp_path / "teacher.pt", 0)
    saved = {name for name in torch.load(tmp_path / "teacher.pt")["weights"] if ".encoder." in name}
    assert saved
    assert all(".layers.1." in name for name in saved)
    reloaded, _ = fit_teacher(stage, corpora, tmp_path / "teacher.pt", 0)
    torch.testing.assert_close(reloaded.state_dict(), trained.state_dict(), rtol=0, atol=0)


def test_a_teacher_must_be_pretrained(tmp_path):
    (tmp_path / "recipe.toml").write_text(f'{STATIC_RECIPE}[teacher]\nstart = "static"\nepochs = 1')
    with pytest.raises(UserError, match="must start from a pretrained encoder"):
        Recipe.load(tmp_path / "recipe.toml")


def test_a_teacher_needs_customers_emotions(stage, tmp_path):
    with pytest.raises(UserError, match="teacher has nothing to learn"):
        fit_teacher(stage, [corpus("unlabelled", False)], tmp_path / "teacher.pt", 0)

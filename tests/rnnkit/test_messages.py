import copy
import pickle
from pathlib import Path

from rnnkit import InputError, Message, Renderer, cli, collect_notes, edit_arguments, log, sentences

NOTE = Message("Set {--items=False} or {--day_first} for {name}.", name="{a} 100%")


def test_each_interface_names_an_option_its_own_way():
    assert NOTE == "Set `items=False` or `day_first` for {a} 100%."
    assert cli.render(NOTE) == "Set --no-items or --day-first for {a} 100%."


def test_ids_are_translated_and_a_users_text_is_not():
    catalogue = {"{first} {second}": "{first}{second}", "Model": "模型", "{x} is bad.": "{x}不对。"}
    render = Renderer(lambda id: catalogue.get(id, id))
    ours, theirs = (Message("{x} is bad.", x=x) for x in (Message("Model"), "Model"))
    assert render(sentences(ours, "", theirs)) == "模型不对。Model不对。"
    assert render("Model") == "Model"


def test_a_message_survives_a_copy_and_another_process():
    error = pickle.loads(pickle.dumps(InputError(NOTE)))
    assert cli.render(error.message) == cli.render(copy.deepcopy(NOTE)) == cli.render(NOTE)


def test_arguments_are_edited_at_any_depth():
    message = Message("Failed: {why}", why=Message("no {path}", path=Path("secret/x.csv")))
    assert edit_arguments(message, lambda text: Path(text).name) == "Failed: no x.csv"


def test_notes_are_collected_once_with_their_ids():
    with collect_notes() as notes:
        log.info(NOTE)
        log.warning(NOTE)
    assert [note.id for note in notes] == [NOTE.id]

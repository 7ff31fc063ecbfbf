"""The words that participants read: the languages that ship, and what `check` finds in edited texts."""

import re
from importlib.resources import files

import pytest

import webexp
from pathtracker import UserError
from webexp.server.serving import open_app
from webexp.study.texts import LANGUAGES, placeholders, shipped_words


def notes_on(folder, name):
    return [note for note in webexp.check_study(folder).notes if name in note]


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_shipped_language_is_complete_and_marked(cli, tmp_path, language):
    english, words = shipped_words("en"), shipped_words(language)
    assert {name: placeholders(word) for name, word in words.items()} == {
        name: placeholders(word) for name, word in english.items()
    }
    small = ["--preset=pilot", "--frames=8", "--trials=2", "--occluders=1", "--appearance=swapped"]
    made = cli("experiment", "init", tmp_path, *small, "--language", language.upper())
    marks = [made.out, *((tmp_path / name).read_text("utf-8") for name in ("study.toml", "texts/words.toml"))]
    assert ["model-translated" in text.lower() for text in marks] == [language != "en"] * 3
    assert notes_on(tmp_path, "texts") == notes_on(tmp_path, "starter text") != []


def test_the_page_uses_every_word():
    folder = files("webexp")
    sources = [folder / "server/page.py", *(folder / "templates").rglob("*.html")]
    quoted = set(re.findall(r"""["'](\w+)["']""", "".join(path.read_text("utf-8") for path in sources)))
    built = r"_several$|^(incompatible|full)_(?=touch|screen|window|display|keyboard|lab|sona|other)"
    assert {re.sub(built, "", name) for name in shipped_words("en")} <= quoted


def test_check_names_missing_and_stale_words_and_the_page_stays_whole(make_study, open_site):
    folder = make_study(language="de")
    path = folder / "texts/words.toml"
    text = (
        path.read_text("utf-8")
        .replace("\nagree =", "\nconsent_button =")
        .replace("{done} von", "{fertig} von")
    )
    path.write_text(
        text.replace("{score} von {test_trials}", "viele").replace("Vielen Dank", "Thank you"), "utf-8"
    )
    path.write_text(path.read_text("utf-8").replace('"Abschließen"', '""'), "utf-8")
    missing, stale, unfilled, lacking, empty, english = notes_on(folder, "words.toml")
    assert "missing agree" in missing and "stale entries" in stale and "consent_button" in stale
    assert "rest is stale, as {fertig}" in unfilled and "test_score may be stale" in lacking
    assert "in English: finished_title" in english and "finish is empty" in empty
    page = open_site(folder).client.get("/").text
    assert (
        "Ich willige in die Teilnahme ein" in page and "{fertig}" not in page and "Sie hatten viele" in page
    )


def test_a_mistyped_address_gets_a_page_in_the_studys_words(make_study, open_site):
    site = open_site(make_study({"contact": "<a@example.org>"}, language="de"))
    for path in ("/index.html", "/a/b/?id=P07", "/preview/x/", "/dashboard/x", "/static/x.js"):
        page = site.client.get(path)
        assert (page.status_code, page.mimetype) == (404, "text/html") and 'lang="de"' in page.text
        assert "Tippfehler" in page.text and "&lt;a@example.org&gt;" in page.text


def test_words_as_an_editor_saves_them(make_study):
    path = make_study(language="fr") / "texts/words.toml"
    clean = webexp.Study.load(path.parents[1]).texts.words
    text = path.read_text("utf-8")
    path.write_bytes(text.replace("\nagree", "\nAgree").replace("\n", "\r\n").encode("utf-8-sig"))
    assert webexp.Study.load(path.parents[1]).texts.words == clean
    for content, message in [
        (text.encode("cp1252"), "not UTF-8"),
        (b"agree = 1", "agree should be a text"),
        (b'agree = "a "b" c"', "line 1"),
    ]:
        path.write_bytes(content)
        with pytest.raises(UserError, match=f"words.toml.*{message}"):
            webexp.check_study(path.parents[1])


def test_texts_that_name_other_keys_are_refused(make_study, edit):
    folder = make_study()
    path = folder / "texts/instructions.md"
    for text in [
        "Press the **left** arrow for yes and the **right** arrow for no.",
        "Yes: ←\n\nNo: →",
        "Yes: ←\nNo: →",
        "In the {minutes} minutes, press the _left_ key (←) for yes.",
        "Press F with your left hand for yes.",
        "- ← yes\n- → no",
        "If the answer is yes, press the left\narrow key.",
        "Press F for yes, and J for no.",
        "Drücken Sie die linke Pfeiltaste für Ja.",
        "Appuyez sur la flèche droite pour non.",
        "Pulse la tecla J para sí.",
    ]:
        path.write_text(text, "utf-8")
        with pytest.raises(UserError, match=r"instructions.md says .* but the key for \w+ is [←→]"):
            webexp.check_study(folder)
    with pytest.raises(UserError, match="instructions.md says"), open_app(webexp.Study.load(folder)):
        pass
    for text, is_noted in [
        ("Press the right arrow for yes and the left arrow for no.", True),
        ("Press → for yes. You have no time limit, so take care to be right.", True),
        ("Press {no_key} with your left hand for no, and {yes_key} for yes.", False),
        ("Use the left and right arrow keys to answer yes or no.", True),
        ("If you have no idea, press the right arrow.", True),
        ("There is no reward for a right answer.", False),
    ]:
        path.write_text(text, "utf-8")
        assert bool(notes_on(folder, "names a key")) == is_noted
    path.write_text("Press {no_key} for yes and {yes_key} for no.", "utf-8")
    with pytest.raises(UserError, match="but {no_key} is the key for no"):
        webexp.check_study(folder)
    path.write_text("Press → for yes.", "utf-8")
    edit(folder, {"response.counterbalance": True})
    with pytest.raises(UserError, match="swapped for half"):
        webexp.check_study(folder)


@pytest.mark.parametrize("address", ["lost.png", "https://example.org/a.png", "../private.png", "words.toml"])
def test_a_picture_that_would_not_show_is_named(site, open_site, address):
    site.person("a").start()
    (site.folder / "private.png").write_bytes(b"secret")
    (site.folder / "texts/debrief.md").write_text(f"![x]({address})")
    with pytest.raises(UserError, match=f"debrief.md shows {address}"):
        webexp.check_study(site.folder)
    with open_app(webexp.Study.load(site.folder)) as app:  # People are under way, so it still serves.
        assert "pictures/" not in app.test_client().get("/").text


def test_init_again_changes_the_language_of_all_but_edited_texts(make_study):
    texts = make_study() / "texts"
    (texts / "consent.md").write_text("Ours")
    make_study(language="Spanish", overwrite=True)
    assert (texts / "consent.md").read_text() == "Ours"
    assert "Acepto" in (texts / "words.toml").read_text("utf-8")


def test_questions_and_words_get_pictures_and_placeholders(make_study, add_questions, open_site):
    folder = add_questions(make_study({"contact": "a_b@example.org"}))
    settings = folder / "study.toml"
    asked = settings.read_text().replace("Anything else?", "![](scale.svg) {minuten}")
    settings.write_text(asked.replace('"=Both"', '"<b>*{yes_key}*"'))
    (folder / "texts/words.toml").write_text('rest = "![](scale.svg)"')
    (folder / "texts/consent.md").write_text("[Write to us](mailto:{contact})")
    with pytest.raises(
        UserError, match="words.toml: rest shows scale.svg.*\n.*question remarks shows scale.svg"
    ):
        webexp.check_study(folder)
    (folder / "texts/scale.svg").write_text("<svg/>")
    assert notes_on(folder, "the question remarks holds {minuten}")
    client = open_site(folder).client
    page = client.get("/").text
    assert [client.get(path).text for path in re.findall('<img src="(.*?)"', page)] == ["<svg/>"] * 2
    assert '&lt;b&gt;*<kbd data-key="1"></kbd>*' in page and 'href="mailto:a_b@example.org"' in page


def test_another_contact_is_another_version_of_the_consent(make_study, edit):
    folder = make_study({"contact": "a@example.org"})
    version, content = webexp.Study.load(folder).texts.stored()
    edit(folder, {"contact": "b@example.org"})
    assert "a@example.org" in content and webexp.Study.load(folder).texts.stored()[0] != version


def test_a_restart_under_way_names_a_text_with_the_wrong_keys(site, caplog):
    site.person("a").start()
    (site.folder / "texts/instructions.md").write_text("Press F for yes.")
    with open_app(webexp.Study.load(site.folder)):
        assert 'instructions.md says "Press F for yes."' in caplog.text


def test_the_language_and_questions_as_people_type_them(make_study, edit):
    folder = make_study({"language": "DE_CH"})
    with (folder / "study.toml").open("a") as settings:
        settings.write(
            '[[questions]]\nname="Tired"\ntext="?"\ntype="Choice"\nwhen="Before"\nchoices=[1, 2.5]'
        )
    config = webexp.Study.load(folder).config
    (question,) = config.questions
    assert (config.language, question.name, question.when) == ("de-CH", "tired", "before")
    assert question.choices == ["1", "2.5"]
    edit(folder, {"language": "Deutsch"})
    with pytest.raises(UserError, match='a code such as "de"'):
        webexp.Study.load(folder)

import pytest

SIMPLIFIED = [("物流很快，包装也很好。", "好评"), ("质量太差了，不会再买。", "差评"), ("价格便宜", "好评")]
TRADITIONAL = [("物流很快，包裝也很好。", "好評"), ("品質太差了，不會再買。", "差評"), ("價格便宜", "好評")]
JAPANESE = [("配送が早くて助かりました。", "良い"), ("すぐに壊れてしまった。", "悪い"), ("安い表", "良い")]
WESTERN = [("Le café était déjà froid.", "négatif"), ("Très bon – à 5 €", "positif"), ("Reçu", "positif")]
ENGLISH = [("I don’t like it", "bad"), ("It’s fine", "good"), ("Fine", "good")]


@pytest.mark.parametrize(
    ("rows", "codec", "name"),
    [
        (SIMPLIFIED, "utf-8", "utf-8"),
        (SIMPLIFIED, "utf-8-sig", "utf-8"),
        (SIMPLIFIED, "utf-16", "utf-16"),
        (SIMPLIFIED, "utf-16-le", "utf-16-le"),
        (SIMPLIFIED, "utf-16-be", "utf-16-be"),
        (WESTERN, "utf-32", "utf-32"),
        (SIMPLIFIED, "gb18030", "gb18030"),
        (TRADITIONAL, "gb18030", "gb18030"),
        (TRADITIONAL, "big5", "big5"),
        (JAPANESE, "shift-jis", "cp932"),
        (WESTERN, "cp1252", "windows-1252"),
        (ENGLISH, "cp1252", "windows-1252"),
    ],
)
def test_even_three_rows_show_their_encoding(save, read, pairs, rows, codec, name):
    path = save([("text", "label"), *rows], encoding=codec)
    assert pairs(path) == rows
    assert read(path).options.encoding == name
    assert bool(read(path).notes) == (not name.startswith("utf"))


def test_the_only_accent_may_come_after_a_megabyte(save, pairs):
    rows = [("text", "label"), *[("plain words " * 1000, "a")] * 100, ("café au lait", "b")]
    assert pairs(save(rows, encoding="cp1252"))[-1] == ("café au lait", "b")


@pytest.mark.parametrize(
    ("text", "codec"),
    [
        ("Proszę o zwrot pieniędzy, przesyłka nie dotarła", "cp1250"),
        ("Zásilka nedorazila včas, prosím o vrácení peněz", "cp1250"),
        ("Очень хороший товар", "cp1251"),
        ("Άλλαξα τον κωδικό μου και δεν μπορώ να μπω", "cp1253"),
        ("Şifremi değiştiremiyorum, iade işlemi yapılmadı", "cp1254"),
        ("החבילה לא הגיעה בזמן", "cp1255"),
        ("لم يصل الطرد في الوقت المحدد", "cp1256"),
        ("พัสดุยังไม่มาถึง", "cp874"),
        ("배송이 빠르고 좋아요", "cp949"),
        ("配送が早くて助かりました。", "euc-jp"),
    ],
)
def test_other_languages_are_read_as_they_were_saved(save, pairs, text, codec):
    assert pairs(save([("text", "label"), (text, "a")], encoding=codec)) == [(text, "a")]


def test_a_guess_is_shown_by_words_that_depend_on_it(save, read):
    path = save([("text", "label"), ("plain", "a"), (f"{'word ' * 20}café au lait", "b")], encoding="cp1252")
    assert "Line 3 then has 'café'." in read(path).notes[0]
    assert read(path, encoding="cp1252").notes == []


@pytest.mark.parametrize("damage", [b"\xe9", b"\xff", "’".encode()[:2]])
def test_english_utf8_with_a_damaged_byte_is_no_other_encoding(save, refusal, damage):
    good = save([("text", "label"), ("the café", "a"), *[("plain words here", "b")] * 50]).read_bytes()
    assert "line 53: these bytes aren't utf-8 text" in refusal(save(good + b"the " + damage + b"worst,a"))


@pytest.mark.parametrize("rows", [3, 3000])
@pytest.mark.parametrize("codec", [None, "gb18030"])
def test_a_damaged_byte_is_found(save, refusal, codec, rows):
    good = save([("text", "label"), *SIMPLIFIED * rows], encoding=codec or "utf-8").read_bytes()
    assert f"line {3 * rows + 2}: " in refusal(save(good + b"caf\xff,a\r\n"), encoding=codec)


def test_a_stored_encoding_is_refused_once_the_file_is_utf8(save, refusal):
    path = save([("text", "label"), *WESTERN])
    assert "is UTF-8 text, not windows-1252" in refusal(path, encoding="windows-1252")


@pytest.mark.parametrize("text", ["\x1b[32mgreen\x1b[0m", "one\x0bbreak", "the end\x1a"])
def test_a_control_character_leaves_no_doubt_about_plain_text(save, read, pairs, text):
    rows = [(text, "a"), *[("some more words here", "b")] * 30]
    assert pairs(path := save([("text", "label"), *rows])) == rows
    assert (read(path).options.encoding, read(path).notes) == ("utf-8", [])


def test_a_nul_is_named(save, refusal):
    assert "line 3: there is a NUL" in refusal(save("text,label\none,a\ntw\0o,b\n"))

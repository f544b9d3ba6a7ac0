import pytest


@pytest.fixture
def conllu_file(tmp_path):
    """Save sentences whose words are written `form/TAG/head/relation`."""

    def save(*sentences):
        def rows(sentence):
            for number, word in enumerate(sentence.split(), start=1):
                form, tag, head, relation = word.split("/")
                yield f"{number}\t{form}\t_\t{tag}\t_\t_\t{head}\t{relation}\t_\tSpaceAfter=No\n"

        path = tmp_path / "trees.conllu"
        path.write_text("\n".join("# a comment\n" + "".join(rows(text)) for text in sentences), "utf-8")
        return path

    return save

"""What people call their columns."""

import re
import unicodedata


def _names(text: str) -> frozenset[str]:
    return frozenset(text.split())


TEXT = _names("text texts sentence 文本 句子 テキスト")
LIKELY_TEXT = _names(
    "content body review comment message description tweet utterance document abstract input text_a "
    "review_body review_text comment_text texte texto 内容 內容 正文 评论 評論 描述 本文 文章"
)
LABEL = _names("label labels 标签 標籤 ラベル")
LIKELY_LABEL = _names(
    "class classes category categories tag tags target targets sentiment intent topic topics stars rating "
    "polarity emotion kategorie catégorie categoría etiqueta 类别 類別 分类 分類 情感 カテゴリ"
)
MANY_LABELS = _names("labels tags categories classes topics targets")
ID = _names("id _id uid uuid guid idx qid 编号 編號 序号 序號")
GROUP = _names("group group_id")
CONTEXT = _names("context passage paragraph 上下文 段落")
QUESTION = _names("question 问题 問題 質問")
ANSWER = _names("answer answers answer_text answers.text 答案 回答")
START = _names("start answer_start answers.answer_start answers.start")

PREDICTION = _names(
    "prediction predictions predicted pred preds y_pred predicted_label predicted_labels predicted_answer "
    "pred_label prediction_text"
)
_TOTAL = _names("total totals grand_total sum 合计 总计 合計 總計")

KNOWN = TEXT | LIKELY_TEXT | LABEL | LIKELY_LABEL | ID | GROUP | CONTEXT | QUESTION | ANSWER | PREDICTION

_INVISIBLE = "\ufeff\u200b"


def tidy(name: str) -> str:
    """Trim a name and put it in Unicode form NFC, so that names which look the same are equal."""
    return unicodedata.normalize("NFC", name.strip().strip(_INVISIBLE).strip())


def fold(name: str) -> str:
    """Return a form of the name that ignores its case, its spacing and the width of its characters."""
    return re.sub(r"[\s_-]+", "_", unicodedata.normalize("NFKC", tidy(name)).casefold())


def is_total(cell: str) -> bool:
    return fold(cell.strip().rstrip(":：")) in _TOTAL


def fold_label(label: str) -> str | float:
    """Return a key that spellings of one label share, such as `Pos` and `pos.`, or `1` and `1.0`.

    It also ignores the leading apostrophe with which a spreadsheet marks a cell as text.
    """
    if re.fullmatch(r"[-+]?\d+([.,]\d*)?", label):
        return float(label.replace(",", "."))
    return fold(label).removeprefix("'").rstrip(".。")

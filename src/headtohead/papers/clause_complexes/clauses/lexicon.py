"""The classes of words that the labeller's patterns are written in, a letter each.

jieba gives a known word one tag wherever it stands, and its tags for function words are coarse or wrong.
So the closed classes of Chinese grammar are listed here, and the open ones follow jieba.
"""

FUNCTION_WORDS = {
    # Connectives, which stand before the subject or in its place.
    "C": (
        "而 但 但是 可是 然而 不过 且 而且 并且 因此 因而 所以 故 故此 于是 从而 进而 继而 然后 此外 另外 "
        "同时 否则 那么 以致 以至于 以至 加上 甚至 或者 或是 总之 其实 事实上 实际上 可见 只是 其中 例如 "
        "比如 一方面 另一方面 首先 其次 接着 结果 同样 反之 相反 据说 据悉 当然 不然 况且 何况 换言之 "
        "是因为 一般来说"
    ),
    # Subordinators: the clause leans on another.
    "S": (
        "虽然 虽 虽则 虽说 尽管 即使 即便 就算 哪怕 如果 若 若是 假如 假若 倘若 要是 一旦 只要 除非 无论 "
        "不论 不管 因为 由于 既然 鉴于 当 每当"
    ),
    # Adverbs and auxiliaries that only follow the subject, so that the predicate starts with them.
    "D": (
        "也 亦 都 均 皆 就 便 才 则 却 又 还 仍 仍然 依然 已 已经 现已 曾 曾经 将 将会 即将 会 能 能够 可 "
        "可以 可能 应 应该 应当 必须 须 需 要 想 敢 愿意 不 未 没 不会 不能 不得 不可 不要 不再 并 并未 "
        "并不 并非 从未 尚未 无法 正在 一直 再 再次 再度 只 仅 仅仅 遂 乃 即 共 总共 约 大约 几乎 逐渐 "
        "渐渐 不仅 不但 得以 难以 足以 以便 以免 以期 借以 用以 更是 大多 多半 往往 常常 经常 通常 总是 "
        "终于 始终 一度 主要 是否 很 非常 十分 多次 首次 先后 分别 相继 陆续 从来 从不 重新 连续 永远 "
        "有时 不断 继续 一起 一同 立即 马上 随即 至少 最多 大概 也许 或许"
    ),
    # Verbs that are never nouns.
    "K": (
        "是 为 有 就是 也是 则是 都是 还是 而是 不是 乃是 正是 仍是 即是 便是 没有 还有 只有 共有 设有 "
        "拥有 具有 含有 装有 建有 位于 属于 成为 包括 包含 达 达到 超过 称 称为 又称 亦称 简称 俗称 又名 "
        "名叫 叫 叫做 任 担任 认为 表示 说 觉得 知道 希望 指 是指 享年 现为 原为 无 仅次于 在于 占 无需 号称"
    ),
    # Verbs that take another verb, or a name. jieba has many of them as nouns.
    "V": (
        "企图 意图 试图 打算 准备 决定 尝试 拒绝 协助 帮助 负责 原名 本名 别名 距 距离 如 非 长达 高达 多达"
    ),
    # Verbs whose subject is usually what the clause before has just said.
    "U": "使 使得 令 让 导致 造成 致使 促使 引起 引发 意味着",
    "P": (
        "在 于 从 自 自从 由 向 往 朝 对 对于 关于 至于 以 把 被 给 跟 比 按 按照 依 依照 依据 根据 据 "
        "通过 透过 经 经过 经由 为了 因 随 随着 沿 沿着 除 除了 凭 凭借 趁 至 到 直到 直至 截至 作为 基于 "
        "针对 用 受 遭"
    ),
    # Words that close a phrase of place.
    "L": "上 下 中 内 外 里 间 之中 之内 之外 之下 之上 之间 当中 以外 以内 方面 来说 而言 来看 看来",
    # Words that close a phrase of time.
    "H": "时 后 前 之后 之前 以后 以前 以来 期间 时候 之际 之时 之初 起 时期 年间 初年 末年",
    "T": (
        "目前 现在 现时 当时 后来 随后 其后 此后 此前 此时 这时 那时 当年 同年 次年 翌年 最后 最终 最初 "
        "起初 至今 迄今 如今 原本 本来 原来 原先 以往 过去 今后 从此 自此 不久 每年 每天 近年来 最近 早期 "
        "后期 初期 期后 早年 晚年 终年 现今"
    ),
    "F": "另 多 常 一一",
    "J": "和 与 及 或 以及 、 兼",
    "E": "的 之",
    "Z": "了 着 过",
    "O": "所",
    "Y": "我 你 您 他 她 它 牠 我们 你们 他们 她们 它们 牠们 咱们 大家",
    "R": "自己 这 那 其 该 此 本 每 各 双方 两者 二者 有的 有些 所有 许多 很多 大部分 大部份",
    "N": "等 等等",
    ":": "： : —— —",
}

BY_WORD = {word: letter for letter, words in FUNCTION_WORDS.items() for word in words.split()}

BY_TAG = {
    **dict.fromkeys(("v", "vg", "vi", "vq", "vd"), "V"),
    "vn": "W",  # a verb that is as often a noun
    **dict.fromkeys(("a", "ag", "z"), "A"),
    **dict.fromkeys(("i", "l"), "I"),  # a set phrase, which may be any part of a clause
    **dict.fromkeys(("d", "dg", "df", "ad"), "F"),  # an adverb that may also stand in a noun phrase
    **dict.fromkeys(("m", "mq", "mg", "q"), "M"),
    **dict.fromkeys(("t", "tg"), "T"),
    **dict.fromkeys(("r", "rr", "rz"), "R"),
    "p": "P",
    "c": "C",
}
"""For every other word, by jieba's tag. The rest are nouns, `N`, or `X` if they are spelt like verbs."""

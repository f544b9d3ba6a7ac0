"""The benchmark's figures as text."""

from typing import Any

TITLES = {
    "ours": "headtohead",
    "trainer_tuned": "Trainer, tuned",
    "trainer_default": "Trainer, as it comes",
    "ours_lstm": "headtohead, bert-lstm",
}
TIMES = {
    "first_model_seconds": "a first model after",
    "estimate_seconds": "estimated for all",
    "rerun_seconds": "rerun",
    "transformers_seconds": "Transformers in fp32",
}


def of_race(figures: dict[str, Any]) -> str:
    setup, matmul = figures["setup"], figures["matmul"]
    lines = [
        f"{setup['hardware']}, {setup['precision']}. {setup['layers']} layers of {setup['encoder']}.",
        f"{setup['rows']}. Real tokens a second, the median of {setup['repeats']} rounds, and peak memory.",
        *_block("Short sentences", figures),
        *_block("512-token passages", figures["long"]),
        "",
        f"The machine multiplies matrices at {matmul['gflops']:,.0f} GFLOP/s.",
        f"Training on short sentences computes at {matmul['share_computed']:.0%} of that,",
        f"or {matmul['share_nominal']:.0%} if the skipped part of the last layer is counted as done.",
    ]
    return "\n".join(lines)


def _block(title: str, figures: dict[str, Any]) -> list[str]:
    heading = f"{title}, batch {figures['size']['batch_size']}"
    lines = [
        "",
        f"{heading:<30}" + "".join(f"{phase:>10}{'× tuned':>9}{'MB':>7}" for phase in ("train", "predict")),
    ]
    for name in (name for name in TITLES if name in figures["train"]):
        cells = (
            f"{figures[phase][name]:>10,.0f}{figures[phase][name] / figures[phase]['trainer_tuned']:>9.2f}"
            f"{figures['peak_memory_mb'][phase][name]:>7,.0f}"
            for phase in ("train", "predict")
        )
        lines.append(f"{TITLES[name]:<30}{''.join(cells)}")
    return lines


def of_scaling(figures: list[dict[str, float]]) -> str:
    return "\n".join(
        f"{one['rows']:>7,.0f} rows: {one['seconds']:.1f} s, peak memory {one['peak_memory_mb']:,.0f} MB, "
        f"of which tokenized text {one['tokenized_mb']:.1f} MB"
        for one in figures
    )


def of_own_files(sets: dict[str, dict[str, dict[str, Any]]]) -> str:
    """Return a table of the scores, with the seconds of those runs that had the machine to themselves."""

    def cell(one: dict[str, Any] | None) -> str:
        if not one:
            return "not run"
        return f"{one['score']:.1f}" + (f" ({one['seconds']:,.0f} s)" if one["idle"] else "")

    lines = ["".join(f"{name:>18}" for name in ("", *sets, "mean"))]
    for contender in dict.fromkeys(name for figures in sets.values() for name in figures):
        row = [figures.get(contender) for figures in sets.values()]
        mean = f"{sum(one['score'] for one in row if one) / len(row):.1f}" if all(row) else ""
        lines.append(f"{contender:<18}" + "".join(f"{text:>18}" for text in (*map(cell, row), mean)))
    lines += ["", "Scores on fresh.csv. A run on a machine that was busy shows no time.", ""]
    for name, figures in sets.items():
        for contender, one in figures.items():
            times = [
                f"{title} {one[key]:,.1f} s" for key, title in TIMES.items() if one["idle"] and key in one
            ]
            lines.append(f"{name}, {contender}: {'; '.join([one['set_up'], *times])}")
    return "\n".join(lines)

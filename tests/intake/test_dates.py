"""Dates as people save them, and the split that goes by them."""

from datetime import UTC, date, datetime, timedelta, timezone

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from headtohead.cli.main import app
from headtohead.data.intake import ReadOptions, find_problems, read_dataset
from headtohead.data.intake.dates import BadDate, read_times
from headtohead.errors import UserError

MOMENTS = st.datetimes(datetime(1990, 1, 1), datetime(2060, 1, 1)).map(lambda one: one.replace(microsecond=0))
ZONES = st.integers(-44, 56).map(lambda quarters: timezone(timedelta(minutes=15 * quarters)))
LOCAL = [
    "%Y-%m-%dT%H:%M:%S",
    "%Y/%m/%d %H:%M:%S",
    "%Y年%m月%d日 %H:%M:%S",
    "%Y%m%d%H%M%S",
    "%d/%m/%Y %H:%M:%S",
    "%-d.%-m.%Y, %H:%M:%S",
    "%d-%m-%Y %H:%M:%S",
    "%-m/%-d/%Y %-I:%M:%S %p",
    "%m/%d/%y %H:%M:%S",
    "%d-%b-%y %H:%M:%S",
    "%B %-d, %Y %I:%M:%S %p",
    " %Y-%m-%d\xa0%H:%M:%S UTC ",
]
ZONED = [
    "%Y-%m-%d %H:%M:%S%z",
    "%a, %d %b %Y %H:%M:%S %z",
    "%a %b %d %H:%M:%S %z %Y",
    "%a %b %d %Y %H:%M:%S GMT%z (Some Standard Time)",
    "%d/%m/%Y %H:%M:%S %z",
]
TELLING = datetime(2024, 3, 25, 14, 30)
"""No month has its day's number."""


@given(st.lists(MOMENTS, max_size=5), st.sampled_from(LOCAL))
def test_every_spelling_gives_the_same_times(moments, spelling):
    moments.append(TELLING)
    times, _ = read_times([one.strftime(spelling) for one in moments])
    assert times == [one.isoformat() for one in moments]


@given(st.lists(st.tuples(MOMENTS, ZONES), max_size=5), st.sampled_from(ZONED))
def test_times_in_several_zones_become_utc(moments, spelling):
    moments.append((TELLING, UTC))
    cells = [one.replace(tzinfo=UTC).astimezone(zone).strftime(spelling) for one, zone in moments]
    assert read_times(cells)[0] == [one.isoformat() for one, _ in moments]


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("202403251430", "2024-03-25T14:30:00"),
        ("20240325.0", "2024-03-25T00:00:00"),
        ("Mon 25/03/2024", "2024-03-25T00:00:00"),
        ("25.03.2024 14.30", "2024-03-25T14:30:00"),
        ("2024/3/25 下午 2:30", "2024-03-25T14:30:00"),
        ("2024-03-25 06:30 (PST)", "2024-03-25T14:30:00"),
        ("2024-03-25 23:30 (GMT+09:00)", "2024-03-25T14:30:00"),
        ("2024-03-25 15:30+01:00 (CET)", "2024-03-25T14:30:00"),
    ],
)
def test_rarer_spellings_are_read(cell, time):
    assert read_times([cell])[0] == [time]


@given(st.lists(st.text("0123456789-/.:, TZ+eMar年月", max_size=22) | st.text(max_size=8), max_size=4))
def test_any_text_is_read_or_refused(cells):
    try:
        times, _ = read_times(cells)
    except BadDate as error:
        assert 0 <= error.position < len(cells)
        assert str(error).isprintable()
    else:
        assert all(time is None or datetime.fromisoformat(time).year >= 1000 for time in times)


@pytest.mark.parametrize(
    ("cell", "time"),
    [
        ("45376", "2024-03-25T00:00:00"),
        ("45376,5", "2024-03-25T12:00:00"),
        ("1711377000", "2024-03-25T14:30:00"),
        ("1711377000000", "2024-03-25T14:30:00"),
        ("20240325", "2024-03-25T00:00:00"),
        ("2024-03-25 06:30 PST", "2024-03-25T14:30:00"),
        ("2024-03-25T14:30:00.123456789Z", "2024-03-25T14:30:00.123456"),
        *(
            (month, "2024-03-01T00:00:00")
            for month in ("2024-03", "202403", "3/2024", "Mar 2024", "2024年3月")
        ),
        ("2024", "2024-01-01T00:00:00"),
        ("03/03/2024", "2024-03-03T00:00:00"),
        ("NULL", None),
    ],
)
def test_numbers_months_and_names_of_zones(cell, time):
    assert read_times([cell])[0] == [time]


@pytest.mark.parametrize(
    "cell",
    ["today", "14:30", "March", "Mar-24", "25 Mar", "7", "31/02/2024", "0001-01-01", "2024-03-25 9:00 CST"],
)
def test_what_names_no_day_is_refused_and_not_guessed(cell):
    with pytest.raises(BadDate, match="is no date") as caught:
        read_times(["2024-03-25", cell])
    assert caught.value.position == 1


def dated(*times):
    rows = [[f"Text number {n}", "ab"[n % 2], time] for n, time in enumerate(times)]
    return [["text", "label", "sent"], *rows]


def test_an_unknown_order_is_refused_with_the_way_out(save, read, refusal):
    path = save(dated("01/01/2024", "03/04/2024"))
    assert refusal(path, time="sent").endswith(
        "line 3: in the column 'sent', '03/04/2024' may have the day or the month first, and no other date "
        "shows which. Pass --day-first or --month-first."
    )
    assert read(path, time="sent", day_first=True).records[1]["time"] == "2024-04-03T00:00:00"
    assert read(path, time="sent", day_first=False).records[1]["time"] == "2024-03-04T00:00:00"


def test_dates_that_contradict_each_other_or_the_option_are_refused(save, refusal):
    path = save(dated("25/03/2024", "26/03/2024", "03/27/2024"))
    assert "line 4: in the column 'sent', '03/27/2024' has its day and month" in refusal(path, time="sent")
    assert "'03/27/2024' is no date with the day first" in refusal(path, time="sent", day_first=True)
    assert "the year or the day first" in refusal(save(dated("24-03-05", "24-03-25")), time="sent")


def test_dates_that_a_spreadsheet_has_half_swapped_are_refused():
    days = pd.date_range("2024-01-01", "2024-03-31")
    with pytest.raises(BadDate, match="swapped day and month"):
        read_times([day.strftime("%Y-%d-%m" if day.day <= 12 else "%d/%m/%Y") for day in days])


def test_stored_dates_read_as_written_ones(tmp_path, read):
    frame = pd.DataFrame(dated("", "")[1:], columns=["text", "label", "sent"])
    frame["sent"] = pd.to_datetime(["2024-03-05 00:00", "2024-03-04 14:30"])
    frame.to_excel(tmp_path / "a.xlsx", index=False)
    frame.assign(sent=frame["sent"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")).to_parquet(
        tmp_path / "a.parquet"
    )
    for name in ("a.xlsx", "a.parquet"):
        records = read(tmp_path / name, time="sent").records
        assert [one["time"] for one in records] == ["2024-03-05T00:00:00", "2024-03-04T14:30:00"]

    frame.assign(sent=frame["sent"].dt.tz_localize("Asia/Tokyo")).to_parquet(tmp_path / "b.parquet")
    assert read(tmp_path / "b.parquet", time="sent").records[0]["time"] == "2024-03-04T15:00:00"


def day(number):
    return str(date(2024, 1, 1) + timedelta(number))


def by_time(path, **options):
    return read_dataset(path, ReadOptions(time="sent", **options))


@given(st.lists(st.integers(0, 8), min_size=2, max_size=40).filter(lambda days: len(set(days)) > 1))
def test_every_test_row_is_later_than_every_learnt_one(tmp_path_factory, days):
    path = tmp_path_factory.getbasetemp() / "days.csv"
    path.write_text("\n".join(map(",".join, dated(*map(day, days)))))
    data = by_time(path)
    learnt, tested = data.records("train") + data.records("dev"), data.records("test")
    assert max(one["time"] for one in learnt) < min(one["time"] for one in tested)
    assert len(learnt) + len(tested) == len(days)


def test_a_fifth_is_tested_and_new_rows_move_none_between_train_and_dev(save):
    before = by_time(save(dated(*map(day, range(200))))).parts[0].splits
    after = by_time(save(dated(*map(day, range(220))))).parts[0].splits
    assert (before.count("test"), after.count("test")) == (40, 44)
    assert before[:160] == after[:160]
    assert "dev" in before[:40] and "train" in before[150:160]


def test_a_named_group_is_never_on_both_sides_but_a_repeated_text_is(save):
    header, *rows = dated(*map(day, range(100)), "")
    rows = [[*row, f"customer {n}"] for n, row in enumerate(rows)]
    rows[90][3] = rows[0][3]
    rows[92][0] = rows[0][0]
    path = save([[*header, "customer"], *rows])
    data = by_time(path, group="customer")
    assert [one["id"] for one in data.records("aside")] == ["91", "101"]
    assert data.parts[0].splits[92] == by_time(path).parts[0].splits[92] == "test"
    assert "1 row whose group began before the test rows" in data.parts[0].reading.notes[-1]
    assert not find_problems(data)
    with pytest.raises(UserError, match="pass --group none"):
        by_time(path, group="label")


def test_a_mistyped_year_is_a_problem(save):
    days = list(pd.date_range("2024-01-01", periods=100).strftime("%Y-%m-%d"))
    days[40] = "2042-02-10"
    (problem,) = find_problems(by_time(save(dated(*days))))
    assert (problem.kind, "line 42" in problem.message) == ("stray dates", True)


def test_what_allows_no_split_by_time_is_refused(save):
    with pytest.raises(UserError, match="none is later than another"):
        by_time(save(dated(day(0), day(0))))
    path = save(dated(day(0), day(1)))
    with pytest.raises(UserError, match="Leave out --dev and --test"):
        read_dataset(path, ReadOptions(time="sent"), test=path)


def test_inspect_shows_the_order_and_the_dates_of_each_split(save):
    path = save(dated(*pd.date_range("2024-01-01", periods=100).strftime("%d/%m/%Y")))
    shown = CliRunner().invoke(app, ["inspect", str(path), "--time", "sent"], catch_exceptions=False).stdout
    assert "column 'sent', day first" in shown
    (first_days,) = (line.split() for line in shown.splitlines() if line.startswith("from"))
    assert (first_days[1], first_days[3]) == ("2024-01-01", "2024-03-21")

"""Turns each script's results into the Markdown of its table in docs/performance.md."""

import statistics
from typing import Any

from lines import first_run_gain, mean_speed_ups

Row = dict[str, Any]
MEAN = "Geometric mean"
GIB = 1 << 30


def markdown(headings: list[str], rows: list[list[str]]) -> str:
    """The first column is text, and the others are numbers."""
    lines = ["|" + "".join(f" {cell} |" if cell else " |" for cell in row) for row in [headings, *rows]]
    return "\n".join([lines[0], "|---|" + "--:|" * (len(headings) - 1), *lines[1:]])


def number(value: float | None, unit: float = 1) -> str:
    if value is None:
        return ""
    value *= unit
    return f"{value:.{0 if value >= 100 else 1 if value >= 10 else 2}f}"


def milliseconds(seconds: float | None) -> str:
    return number(seconds, 1000)


def ratio(above: float | None, below: float | None) -> float | None:
    return above / below if above and below else None


def times(factor: float | None) -> str:
    return "" if factor is None else f"{factor:.1f}×"


def share(fraction: float | None, form: str = ".0%") -> str:
    return "" if fraction is None else format(fraction, form).replace("-", "−")


def mean_of(rows: list[Row], key: str) -> float:
    return statistics.geometric_mean(row[key] for row in rows)


def prediction_error(row: Row) -> float | None:
    quotient = ratio(row["predicted_seconds"], row["seconds"])
    return None if quotient is None else quotient - 1


def prediction_summary(data: Any) -> str:
    errors = [abs(error) for error in map(prediction_error, data["rows"]) if error is not None]
    if not errors:
        return "No time was predicted."
    return (
        f"The {len(errors)} predictions err by {statistics.median(errors):.0%} in the"
        f" median, and by {max(errors):.0%} at most."
    )


def programs(data: Any) -> str:
    headings = ["Program", "CPU, s", "With ULMS, s", "Speed-up", "Ceiling", "Left on the CPU"]
    rows = [
        [
            data["runs"][row["program"]]["title"],
            *(number(row[key]) for key in ("cpu_seconds", "seconds")),
            *(times(row[key]) for key in ("gain", "ceiling")),
            share(row["share_on_cpu"]),
            number(row["predicted_seconds"]),
            share(prediction_error(row), "+.0%"),
        ]
        for row in data["rows"]
    ]
    rows.append(
        [MEAN, "", "", *(times(mean_of(data["rows"], key)) for key in ("gain", "ceiling")), "", "", ""]
    )
    return f"{markdown([*headings, 'Predicted, s', 'Error'], rows)}\n\n{prediction_summary(data)}"


def port_summary(records: list[Row]) -> str:
    ported = [record for record in records if "port" in record["seconds"]]
    shares = {
        name: mean_speed_ups(group)["ulms over port"]
        for name, prefixes in (
            ("NumPy", "numpy."),
            ("SciPy and scikit-learn", ("scipy.", "sklearn.")),
            ("PyTorch", "torch."),
        )
        if (group := [record for record in ported if record["name"].startswith(prefixes)])
    }
    overall = mean_speed_ups(ported)["ulms over port"]
    each = ", ".join(f"{mean:.2f} for {name}" for name, mean in shares.items())
    return f"On the {len(ported)} lines that have a port, ULMS has {overall:.2f} of its speed:\n{each}."


def lines(data: Any) -> str:
    rows = [
        [line["name"], str(line["order"]), milliseconds(seconds["plain"]), milliseconds(seconds["ulms"])]
        + [times(seconds["plain"] / seconds["ulms"]), milliseconds(seconds.get("port"))]
        for line in data["lines"]
        for seconds in [line["seconds"]]
    ]
    rows.append([f"{MEAN} of {len(rows)} lines", "", "", "", times(data["means"]["ulms over plain"]), ""])
    headings = ["Line", "Order", "CPU, ms", "With ULMS, ms", "Speed-up", "Port, ms"]
    return f"{markdown(headings, rows)}\n\n{port_summary(data['lines'])}"


def iterative(data: Any) -> str:
    gains = [
        {"first": first_run_gain(record), "later": record["seconds"]["plain"] / record["seconds"]["ulms"]}
        for record in data["lines"]
    ]
    rows = [
        [record["name"].removeprefix("iterative."), str(record["order"]), number(record["seconds"]["plain"])]
        + [times(gain["first"]), times(gain["later"])]
        for record, gain in zip(data["lines"], gains, strict=True)
    ]
    rows.append([MEAN, "", "", times(mean_of(gains, "first")), times(mean_of(gains, "later"))])
    return markdown(["Line", "Order", "CPU, s", "First run", "Later runs"], rows)


def scalapack(data: list[Row]) -> str:
    rows = [
        [row["name"], *(number(row.get(side)) for side in ("cpu", "first", "warm"))]
        + [times(row["cpu"] / row.get("warm", row["first"]))]
        for row in data
    ]
    return markdown(["", "CPU, s", "First call, s", "Warm, s", "Speed-up"], rows)


def blas(data: Any) -> str:
    rows = []
    for case in data["cases"]:
        seconds = {peer: result["seconds"] for peer, result in case["results"].items()}
        floor, ulms, tuned = (seconds.get(peer) for peer in ("floor", "ulms", "nvblas-tuned"))
        rows.append(
            [
                case["label"],
                *(milliseconds(floor), milliseconds(ulms), share(ratio(floor, ulms))),
                *(milliseconds(tuned), times(ratio(tuned, ulms))),
                *(milliseconds(seconds.get(peer)) for peer in ("nvblas", "openblas")),
            ]
        )
    return markdown(
        ["ms", "Floor", "ULMS", "Of floor", "NVBLAS, tuned", "ULMS's lead", "NVBLAS", "OpenBLAS"], rows
    )


def lapack(data: list[Row]) -> str:
    rows = [
        [f"{row['routine']} {row['order']}", milliseconds(row["cpu"]), milliseconds(row["ulms"])]
        + [times(row["cpu"] / row["ulms"]), share(ratio(row.get("floor"), row["ulms"]))]
        for row in data
    ]
    return markdown(["ms", "OpenBLAS", "ULMS", "Speed-up", "Of floor"], rows)


def routines(printed: str) -> str:
    """After the headings, each line is a routine, its order, two times in milliseconds, and their ratio."""
    rows = [
        [name, order, number(float(cpu)), number(float(ulms)), times(float(gain.removesuffix("x")))]
        for name, order, cpu, ulms, gain in map(str.split, printed.splitlines()[1:])
    ]
    return markdown(["ms", "Order", "OpenBLAS", "ULMS", "Speed-up"], rows)


def split(data: Any) -> str:
    rows = [
        [f"d{routine}", number(data["whole"][routine]["best"]), number(result["best"])]
        + [f"{result['extra_bytes'] / GIB:.1f}"]
        for routine, result in data["split"].items()
    ]
    order, budget = data["order"], data["budget_gib"]
    headings = [f"Order {order} ({8 * order**2 / GIB:.3g} GiB)", "Whole on the card, s"]
    return markdown([*headings, f"Split within {budget:g} GiB, s", "Extra host memory, split, GiB"], rows)


def sparse(data: list[Row]) -> str:
    rows = [
        [row["case"][-1], *map(str, row["case"][:-1]), milliseconds(row["cpu"]), milliseconds(row["ulms"])]
        + [f"{row['offloads']} of {row['calls']}"]
        for row in data
    ]
    return markdown(
        ["Type", "Rows", "Entries a row", "Width", "MKL, ms", "ULMS, ms", "Calls on the GPU"], rows
    )

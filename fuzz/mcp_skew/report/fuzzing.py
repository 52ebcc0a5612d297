"""What every report says of a `fuzz` job."""

from collections import Counter
from collections.abc import Iterator
from typing import Final

from mcp_skew.model.report import Report
from mcp_skew.report.text import plural

SCHEDULED: Final = "every time in process, under its schedule"


def fuzz_lines(report: Report) -> Iterator[str]:
    """The figures, and then what is new apart from what was known."""
    if (job := report.fuzz) is None:
        return
    yield f"Fuzzed {plural(len(job.lanes), 'lane')} for {job.seconds:,.0f} s: {job}."
    if job.engines:
        yield f"Executions by engine: {', '.join(f'{name} {number:,}' for name, number in job.engines.items())}."
    if report.compared and (left := report.compared.not_compared):
        yield f"There was no time to compare the targets on {plural(left, 'kept input')}."
    faults = [one for one in report.findings if not one.is_minor]
    if report.interrupted and any(one.standing == "unconfirmed" for one in faults):
        yield "Resume the job to confirm its findings, and to tell which are new and whose they are."
        return
    known = Counter(map(report.known_by, faults))
    engines = Counter(str(one.engine) for one in faults if report.known_by(one) is None)
    by_engine = f" (first seen by {', '.join(f'{name} {number}' for name, number in engines.most_common())})"
    sources = ("shipped corpus", known["corpus"]), ("baseline", known["baseline"])
    old = "".join(f" In the {source} already: {number}." for source, number in sources if number)
    yield f"New: {known[None]}{by_engine}.{old}" if engines else f"Nothing new.{old}"

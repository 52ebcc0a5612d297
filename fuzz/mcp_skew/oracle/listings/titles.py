"""Put a difference into words."""

from hypothesis_mcp.jsontext import ABSENT, Json
from mcp_skew.oracle.listings.arms import SIZES
from mcp_skew.oracle.listings.change import Kind
from mcp_skew.oracle.listings.differences import Difference, Topic
from mcp_skew.oracle.listings.nodes import TYPES
from mcp_skew.oracle.registry import show

_LONGEST = 60
_LIMITS = {"minimum", "maximum", *(end + size for end in ("min", "max") for size in SIZES.values())}


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}..."


def code(name: str) -> str:
    """A name from a target, on one line and without control characters."""
    plain = "".join(
        one if one.isprintable() and one != "`" else f"\\u{ord(one):04x}" for one in name[: _LONGEST + 1]
    )
    return f"`{_cut(plain)}`"


def side(difference: Difference, value: Json) -> str:
    """One side of a difference, to be shown next to the other."""
    if difference.topic is Topic.VALUES:
        if difference.keyword == "type":
            return "any type" if {*value, "integer"} == set(TYPES) else " or ".join(value) or "no value"
        if difference.keyword == "required":
            return "required" if value else "optional"
        if difference.keyword in _LIMITS and isinstance(value, dict):
            return f"{value['exclusive']} (exclusive)"
    return show(value)


def title(difference: Difference, *, is_input: bool) -> str:
    """What the tool or prompt does, such as "now requires the argument `repo`"."""
    name, keyword = difference.site.name, difference.keyword
    old, new = (_cut(side(difference, one)) for one in (difference.old, difference.new))
    if difference.member is not None:
        member = code(f"{name}.{difference.member}" if name else difference.member)
        return _of_member(difference, f"the {'argument' if is_input else 'output member'} {member}", is_input)
    where = _where(name, is_input)
    if difference.topic is Topic.VALUES and (text := _of_values(difference, where, old, new, is_input)):
        return text
    if keyword == "description":
        verb = {Kind.ADDED: "adds a", Kind.REMOVED: "loses the"}.get(difference.kind, "rewords the")
        return f"{verb} description of {where}"
    what = keyword if keyword in (*_LIMITS, "default", "pattern", "format") else code(keyword)
    if difference.old is ABSENT:
        return f"sets the {what} of {where} to {new}"
    if difference.new is ABSENT:
        return f"drops the {what} {old} from {where}"
    verb = "changes"
    if difference.topic is Topic.VALUES and keyword in _LIMITS:
        verb = "raises" if keyword.startswith("min") == (difference.kind is Kind.NARROWED) else "lowers"
    return f"{verb} the {what} of {where} from {old} to {new}"


def safe_range(difference: Difference, *, is_input: bool) -> str:
    verb = "now limits" if difference.kind is Kind.NARROWED else "no longer limits"
    return f"{verb} {_where(difference.site.name, is_input)} to the integers that JavaScript holds exactly"


def _where(name: str, is_input: bool) -> str:
    if is_input:
        return code(name) if name else "its arguments"
    return f"the output {code(name)}" if name else "its output"


def _of_member(difference: Difference, member: str, is_input: bool) -> str:
    match difference.kind:
        case Kind.RENAMED:
            return f"renames {member} to {code(difference.new)}"
        case Kind.REMOVED:
            return f"no longer {'takes' if is_input else 'returns'} {member}"
        case Kind.WIDENED:
            return f"no longer requires {member}" if is_input else f"may now leave out {member}"
        case Kind.ADDED if not (is_input and difference.keyword == "required"):
            return f"adds {member.replace('the', 'the optional', 1) if is_input else member}"
    return f"now requires {member}" if is_input else f"now always returns {member}"


def _of_values(difference: Difference, where: str, old: str, new: str, is_input: bool) -> str | None:
    stops, starts = (
        ("no longer accepts", "now accepts") if is_input else ("no longer returns", "may now return")
    )
    verb = stops if difference.kind is Kind.NARROWED else starts
    match difference.keyword:
        case "type":
            return f"changes the type of {where} from {old} to {new}"
        case "enum" if difference.old_arms and not difference.lost:
            return f"restricts {where} to {new}"
        case "enum" if difference.new_arms and not difference.lost:
            return f"no longer restricts {where} to {old}"
        case "enum":
            sides = ((stops, difference.lost), (starts, difference.gained))
            told = (f"{does} {_cut(', '.join(map(show, values)))}" for does, values in sides if values)
            return f"{' and '.join(told)} for {where}"
        case "anyOf" if difference.kind is not Kind.ALTERED:
            return f"{verb} the alternative {old if difference.kind is Kind.NARROWED else new} for {where}"
        case "additionalProperties":
            return f"{verb} undeclared members in {where}"
        case "uniqueItems":
            return f"{verb} repeated items in {where}"
    return None

import pytest

from mcp_skew.targets import TargetError, parse_target, prepare
from mcp_skew.targets.provision import reachable_releases

pytestmark = pytest.mark.live


def test_without_the_index_the_cached_releases_are_listed_with_a_note(index):
    for text in ("mcp==1.10.0", "mcp==1.2.0"):
        prepare(parse_target(text))
    assert reachable_releases(parse_target("mcp")) == (["1.2.0", "1.9.0", "1.10.0"], ())
    index.status = 500
    found, (note,) = reachable_releases(parse_target("mcp"))
    assert found == ["1.2.0", "1.10.0"]
    assert "only cached releases" in note
    with pytest.raises(TargetError, match="could not find a release"):
        reachable_releases(parse_target("mcp>1.10"))

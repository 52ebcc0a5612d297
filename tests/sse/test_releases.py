"""HTTP+SSE on real releases, and on a user's server behind a URL."""

import pytest

pytestmark = pytest.mark.sdk

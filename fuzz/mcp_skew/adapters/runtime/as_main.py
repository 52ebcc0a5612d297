"""Let the fork server run a user's script as `python SCRIPT` would.

    python forkserver.py CONTROL_FD PRELOAD,... as_main.py SCRIPT

Only the SDK is imported ahead. Every line of the script runs anew in each child.
"""

import builtins
import os
import sys
import types
from importlib.machinery import SourceFileLoader

# Before the SDK is imported, so that the script's neighbours shadow what they would.
del sys.argv[0]
sys.path[0] = os.path.dirname(os.path.realpath(sys.argv[0]))


def main() -> None:
    # Not runpy, which takes __main__ away again while the script's threads may still be serving.
    path = os.path.abspath(sys.argv[0])
    loader = SourceFileLoader("__main__", path)
    module = sys.modules["__main__"] = types.ModuleType("__main__")
    vars(module).update(__file__=path, __loader__=loader, __cached__=None, __builtins__=builtins)
    exec(loader.source_to_code(loader.get_data(path), path), vars(module))

"""A stand-in for pyACL on aclguard's simulated NPU. It gives way to any other module named `acl`."""

import importlib.machinery
import importlib.util
import os
import sys


def _load_other() -> bool:
    """Puts the first `acl` on the path that is no copy of this package in its place."""
    for folder in sys.path:
        if os.path.exists(os.path.join(folder, "acl", "_native.py")):
            continue
        spec = importlib.machinery.PathFinder.find_spec(__name__, [folder])
        # A bare folder of that name, such as one of headers, has no location.
        if spec is not None and spec.has_location and spec.loader is not None:
            module = sys.modules[__name__] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(module)
            return True
    return False


if not _load_other():
    from . import mdl as mdl
    from . import media as media
    from . import op as op
    from . import prof as prof
    from . import rt as rt
    from . import util as util
    from ._top import *  # noqa: F403

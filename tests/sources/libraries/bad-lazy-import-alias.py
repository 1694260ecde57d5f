# A library module that imports pyACL on first use and keeps its parts in globals.
_npu = None
_rt = None


def _available():
    global _npu, _rt
    if _npu is not None:
        return _npu is not False
    try:
        import acl as found
        _npu = found
        _rt = _npu.rt
        return True
    except ImportError:
        _npu = False
        return False


class Uploader:
    def __init__(self):
        if not _available():
            raise RuntimeError("no NPU")
        _npu.init()
        _rt.set_device(0)

    def send(self, size):
        memory, _ = _rt.malloc(size, 0)
        _rt.free(memory)
        _rt.free(memory)  #~ error free-invalid

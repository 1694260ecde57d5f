# Profiling | A collection during a subscription | prof-mode-conflict
# The profiler either writes files or feeds a pipe, never both at once.
import os

import acl

acl.init()
acl.rt.set_device(0)
acl.prof.init("./profile")  #+
acl.prof.finalize()  #+
model, ret = acl.mdl.load_from_file("classifier.om")
reader, writer = os.pipe()
config = acl.prof.create_subscribe_config(1, 0xFF, writer)
acl.prof.model_subscribe(model, config)
acl.prof.init("./profile")  #-
acl.prof.finalize()  #-
acl.prof.model_unsubscribe(model)
